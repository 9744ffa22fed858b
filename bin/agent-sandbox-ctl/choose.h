/* Which run or job a verb is about, and where that is running. */
#pragma once

#include "jobs.h"

/* The job that the word names, unless it is the whole of a run's id or of its last part. Else NULL. */
Job *chosen_job(Options *options, const char *word);
/* The run that the word names, or the main one of the job that it names, or the project's last session. Caller frees.
 */
char *chosen_run(Options *options, const char *word);
/* The same among the runs that are live on this node. If there is none, dies and says where it runs. */
char *chosen_live_run(Options *options, const char *word);
/* The only operand, or NULL if there is none. */
const char *run_operand(const Strings *operands);

/* "running", "ended", "killed", "unfinished" or "no log". Either record may be NULL. It asks Slurm only about a job. */
const char *run_state(Options *options, const char *id, const json_t *first, const json_t *last);
/* Whether the run's launcher lives, on any node, as far as can be told without Slurm. */
bool run_seems_alive(const char *id, const json_t *first);
/* "ID on HOST" for each session that is running on another node, oldest first. A NULL project means any. */
Strings sessions_elsewhere(const char *project);
