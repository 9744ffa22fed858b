/* Reading a run's log. It may be cut off anywhere, and its texts came from a jail. */
#pragma once

#include <jansson.h>

#include "verbs.h"

/* The run that the only operand names, or the project's latest. The caller frees. */
char *chosen_run(Options *options, const Strings *operands);

/* runs.c: the same among those that are running on this node; `word` may be NULL. */
char *chosen_live_run(Options *options, const char *word);

/* Dies if the run has no log. */
int log_open(const char *id);
/* The whole lines from the current offset on, as an array; a line that is no record is left out. */
json_t *records_read(int log);
/* The first and last record alone; either may be NULL. */
void records_ends(const char *id, json_t **first, json_t **last);

/* Empty or 0 if it is absent. */
const char *field(const json_t *record, const char *name);
int64_t number_field(const json_t *record, const char *name);
bool is_event(const json_t *record, const char *event);
/* Milliseconds since 1970. */
int64_t record_time(const json_t *record);

/* The caller frees these. None is escaped yet. */
char *list_field(const json_t *record, const char *name, const char *separator);
/* What the record is about, such as HOST:PORT, and one line on it. */
char *record_subject(const json_t *record);
char *record_text(const json_t *record);
char *size_text(int64_t bytes);
