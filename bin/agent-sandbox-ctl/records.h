/* Reads a run's log. The log may be truncated anywhere, and its strings are untrusted because they came from a jail. */
#pragma once

#include <jansson.h>

#include "verbs.h"

/* Dies if the run has no log. */
int log_open(const char *id);
/* The same, but gives -1. */
int log_try(const char *id);
/* Returns the complete lines from the current offset as an array of records. Invalid lines are skipped. */
json_t *records_read(int log);
/* Like records_read, for only the start of a run's log. A missing log has none, and is not whole. */
json_t *records_skim(const char *id, bool *is_whole);
/* Reads only the first record and the exit record. Either may be NULL. */
void records_ends(const char *id, json_t **first, json_t **last);

/* These return "" or 0 if the field is absent. */
const char *field(const json_t *record, const char *name);
int64_t number_field(const json_t *record, const char *name);
bool is_event(const json_t *record, const char *event);
/* Milliseconds since 1970. */
int64_t record_time(const json_t *record);

/* The following functions return unescaped text, which the caller frees. */
char *list_field(const json_t *record, const char *name, const char *separator);
/* record_subject returns what the record is about, such as HOST:PORT. record_text returns a one-line description. */
char *record_subject(const json_t *record);
char *record_text(const json_t *record);
char *size_text(int64_t bytes);
