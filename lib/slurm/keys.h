/*
 * The secret variables that a job's routes need, while the job waits. They are split into two halves, each of which is
 * random by itself: a one-time pad that Slurm keeps in the job's environment, and the variables combined with that pad,
 * in a private file beside the ticket. So neither Slurm's records nor a backup of the home has a key, and a file that
 * outlives its job is of no use once Slurm has forgotten the job.
 */
#pragma once

#include "base/text.h"

#define JOB_PAD_VARIABLE "AGENT_SANDBOX_JOB_PAD"
/* Among the tickets. It has a directory for each that has keys. */
#define JOB_KEYS_DIR ".keys-v1"

/* A new pad for these variables, in hexadecimal. NULL if it would be too long for a variable. The caller frees. */
char *job_keys_pad(const Strings *variables);

/* The directory of that ticket's keys. The caller frees. */
char *job_keys_dir(const char *ticket_path);

/* False with errno. */
bool job_keys_store(const char *dir, const Strings *variables, const char *pad);
/* A directory that the above makes. No sweep removes the keys while it is there, for up to an hour. The caller frees.
 */
char *job_keys_mark(const char *ticket_path);

/* False with errno. `pad` may be NULL. */
bool job_keys_load(const char *dir, const char *pad, Strings *variables);

/*
 * Notes that this start of a batch job, or of one task of an array, needs the keys no more. Returns whether that many
 * may have ended by now.
 */
bool job_keys_release(const char *dir, const char *job_id, const char *restarts, uint64_t tasks);

/* The directories in which batch jobs of this cluster have keys. The caller frees. */
Strings job_keys_waiting(const char *ticket_dir);

/* Removes those of `dirs` that no job needs any more. `squeue` is the program, and an option that selects the jobs. */
void job_keys_sweep(const Strings *dirs, const Strings *squeue, const Strings *env);
