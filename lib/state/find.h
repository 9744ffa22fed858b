/* Finds the run that a verb's RUN operand means, among those in STATE/runs. Every result is the caller's to free. */
#pragma once

#include "base/text.h"

/* Sorts by time, and is unique among the nodes that share a home. */
char *new_run_id(void);

/* Oldest first. */
Strings run_ids(void);

/* Whether `word` is that id, the start of it, or the whole of its last part. */
bool run_answers_to(const char *id, const char *word);

/* The one of `ids` that answers to `word`, or NULL. Dies if there are several. */
char *run_among(const Strings *ids, const char *word);

typedef bool RunTest(const char *id, const char *project);

/* By the first record of its log, so false for a run that has none. */
bool run_is_of_project(const char *id, const char *project);

/* The run that `word` names, else the newest that passes. Dies if there is none; `what` is "run" or the like. */
char *run_choose(const char *word, const char *project, RunTest *wanted, const char *what);
