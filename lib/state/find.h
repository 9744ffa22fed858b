/* Finds the run that a verb's RUN operand means, among those in STATE/runs. Every result is the caller's to free. */
#pragma once

#include "base/text.h"

/* Returns an id that sorts by time and is unique among the nodes that share a home. */
char *new_run_id(void);
/* The same for a Slurm job's jail. It ends in "j", so that a listing can pass over it without opening its log. */
char *new_job_run_id(void);
bool is_job_run(const char *id);

/* The id's last part, within `id`. */
const char *short_run_id(const char *id);

/* Oldest first. */
Strings run_ids(void);

/* Whether `word` is that id, the start of it, or the whole of its last part. */
bool run_answers_to(const char *id, const char *word);

/* Returns the id in `ids` that matches `word`, or NULL. Dies if several match. */
char *run_among(const Strings *ids, const char *word);

typedef bool RunTest(const char *id, const char *project);

/* Checks the first record of the run's log. False for a run that has no log. */
bool run_is_of_project(const char *id, const char *project);

/* The newest run for which `wanted` is true, or NULL. */
char *run_latest(const char *project, RunTest *wanted);

/*
 * Returns the run that `word` names or, if `word` is NULL, the newest for which `wanted` is true. Dies if there is
 * none; `what` is the noun for that message, such as "run".
 */
char *run_choose(const char *word, const char *project, RunTest *wanted, const char *what);
