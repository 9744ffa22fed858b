/* What sbatch, srun and salloc share. */
#pragma once

#include "call.h"
#include "slurm/ticket.h"

/* The option for each of a job's standard descriptors. */
extern const char *const stream_options[3];

/* Turns --nodefile and SLURM_HOSTFILE into --nodelist, after screening. */
void screen_job(Call *call, Options *options);

/* A ticket without its command, script and streams. `allocates` is false for a step in an existing allocation. */
Ticket ticket_for(Call *call, const Options *options, bool batch, bool allocates);

/* Stores the stream in the ticket as an absolute pattern. Ends the call if the job could not write to it. */
void ticket_stream(Call *call, Ticket *ticket, int stream, const char *pattern);

/*
 * Writes the ticket and the job's keys, gives the command their pad, and returns the ticket's path. Both are removed
 * when the call ends, unless they are taken off call->tickets.
 */
char *ticket_issue(Call *call, const Ticket *ticket, const char *prefix, Command *command);

/* spool.c: the --output and --error that Slurm is given for a batch job, and afterwards the job's id for listings. */
void add_spool_files(Call *call, const Options *options, const Ticket *ticket, const char *path, Command *command);
void note_first_job(const Call *call, const Options *options, const char *path);

/* Adds --chdir and --job-name, which every component gets after the user's options. */
void add_place_and_name(const Call *call, const Options *options, const Ticket *ticket, Command *command);

void record_job(Call *call, uint32_t id, const char *cluster);

/* squeue's lines for the user's jobs, with times in seconds; none if it fails. `clusters` may be NULL. */
Strings list_users_jobs(Call *call, const char *clusters, const Strings *arguments);

/* An on_tick that finds and records the job of a command that is still waiting. Its context is the Options. */
bool find_waiting_job(Call *call, Command *command);

/* starter.c. `script` begins with "#!". The caller frees the results. */

/* The user's first line if it is safe to run outside a jail, and otherwise the nearest one that is. */
char *starter_first_line(const Call *call, const char *script);
/* Returns the path of the script for sbatch. `has_directives` says that the user's #SBATCH lines were screened. */
char *starter_write(Call *call, const char *ticket, const char *script, bool has_directives);

/* batch_id.c: an on_output and an on_tick that record the job. Their context is a BatchAnswer. A wrapper's words stay
 * in `output` until then. */

typedef struct {
    const Options *options;
    const char *ticket;
    bool has_wrapper;
} BatchAnswer;

void hear_batch_id(Call *call, Command *command, Buf *output, bool last);
bool find_batch_job(Call *call, Command *command);

/* filters.c. `name` is sbatch, srun or salloc. */

bool is_wrapper(const Call *call, const char *name);
/* Whether the site is known to filter that command, or the admin has said that it does. */
bool has_filters(const Call *call, const char *name, bool is_step);
/* Gives the command SLURM_FILTER_VARIABLES, and fills in its `shown`. A later component shares the first one's. */
void show_variables(Call *call, const char *name, const Strings *jobs_env, Command *command);
/* Appends the user's command to ours, which ignores it. */
void show_command(const Call *call, const char *name, const Strings *words, Command *command);
/* A first argument for a wrapper, or NULL if the others need no quotes. */
const char *quoting_check(const Command *command, const char *name);

/* In the state directory: an id and a groups that are right in a covered directory. It is first on a filter's PATH. */
#define GROUP_COMMANDS_DIR "bin"

/* filter_dir.c: the directory to run that program in, or NULL for "/". This process may be in a namespace afterwards.
 */
char *filter_dir_prepare(Call *call, const char *name, bool is_step);

/* srun.c: does all that the call's words ask of srun, and gives the wait status. `command` may set the streams. */
int run_srun(Call *call, Command *command);

/* multi_prog.c: the payload's command names the file of --multi-prog, which becomes its script. */
void take_multi_prog(Call *call, const Options *options, Payload *payload, Command *command);

/* sbcast.c: for --bcast, has the payload's program copied on each node, and run from there. */
void broadcast_program(Call *call, const Options *options, Payload *payload);

/* draft.c. These do nothing special unless the project is a draft. */

/* Ends the call unless the nodes can mount the draft. */
void require_shared_draft(Call *call, const Options *options);
void note_in_draft(const Call *call, uint32_t id);
/* Where a process outside the jail finds a path that has no symlinks. NULL if the draft is gone. The caller frees. */
char *place_on_host(const Call *call, const char *path);

/* export.c: the job's environment, by --export, --export-file and --get-user-env. */
void export_environment(Call *call, const Options *options, Payload *payload);
