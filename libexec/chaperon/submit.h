/* What sbatch, srun and salloc share. */
#pragma once

#include "call.h"
#include "slurm/ticket.h"

/* How the names of tickets start. Only those of batch jobs on this cluster can be checked against the queue. */
#define TICKET_OF_BATCH "batch-"
#define TICKET_OF_OTHER "other-"

/* The option for each of a job's standard descriptors. */
extern const char *const stream_options[3];

/* Turns --nodefile and SLURM_HOSTFILE into --nodelist, after screening. */
void screen_job(Call *call, Options *options);

/* A ticket with all but the command, the script and the streams. `allocates` is false for a step of an older job. */
Ticket ticket_for(Call *call, const Options *options, bool batch, bool allocates);

/* Gives the ticket that stream, as an absolute pattern. Ends the call unless the job will be able to open it. */
void ticket_stream(Call *call, Ticket *ticket, int stream, const char *pattern);

/* Writes it, and gives its path. It goes at the end of the call, unless taken off call->tickets. */
char *ticket_issue(Call *call, const Ticket *ticket, const char *prefix);

/* The options that every component gets after the user's. */
void add_place_and_name(const Options *options, const Ticket *ticket, Command *command);

void record_job(Call *call, uint32_t id, const char *cluster);

/* An on_tick that finds and records the job of a command that is still waiting. Its context is the Options. */
bool find_waiting_job(Call *call, Command *command);

/* export.c: the job's environment, by --export, --export-file and --get-user-env. */
void export_environment(Call *call, const Options *options, Payload *payload);
