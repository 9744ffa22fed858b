/* What Slurm starts on a node in place of the user's script or command. */
#pragma once

#include <sys/types.h>

#include "policy/policy.h"
#include "slurm/ticket.h"

typedef struct {
    const char *ticket_path;
    Ticket ticket;
    struct timespec submitted;
    const Policy *policy;
    Strings slurm_env; /* what Slurm made for this task */
    char *scratch;     /* see scratch_open */
} Job;

/* node.c, outside the jail */

Job job_read(const char *ticket_path);
/* Fills in `policy` and `slurm_env`. Dies if this node will not have the policy. */
void job_thaw(Job *job);

/* What `job inside` reads, as an inheritable file in memory. */
int job_brief(const Job *job);

/* Builds the jail, runs `job VERB FIRST SECOND` in it, and ends as that did. */
_Noreturn void job_launch(const Job *job, const char *verb, int first_fd, int second_fd);

/* Our end is ends[0]; ends[1] is inheritable. What is read from ours tells who sent it. */
void channel_open(int ends[2]);
/* The process that wrote the next byte, as our PID namespace knows it; 0 if the channel has closed. */
pid_t channel_peer(int channel);

/* scratch.c */

/*
 * A private directory on this node's disk that the job's jails here share: "tmp" in it is their /tmp, and the rest they
 * cannot see. It lasts while any process holds it, and scratch_close removes it after the last.
 */
char *scratch_open(const char *session);
void scratch_close(const char *dir);

/* supervise.c: runs the task in a jail of its own, and returns its wait status. */
int supervise(Job *job);
/* The child is killed if we end. Dies on failure. */
pid_t fork_tied(void);

/* spool.c: Slurm's own lines about a batch job. */

typedef struct {
    int source;    /* Slurm's file, for reading */
    int changes;   /* readable when that has grown */
    int launcher;  /* what the launcher says */
    int log;       /* the user's file, opened in the jail; -1 until then */
} Spool;

/* Gives the descriptor that the launcher is to have as stdout and stderr. */
int spool_open(Spool *spool);
void spool_attach(Spool *spool, const Job *job, int log);
void spool_copy(Spool *spool);
void spool_close(Spool *spool, const Job *job);

/* inside.c, in the jail */

/* Becomes the user's script or command. */
_Noreturn void job_inside(int brief, int channel);

/* streams.c */

/* Opens what the job named, as descriptors 0 to 2. */
void open_streams(const Payload *payload, const Strings *slurm_env, struct timespec submitted);
