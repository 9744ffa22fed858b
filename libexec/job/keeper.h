/*
 * A job has one jail on each node. The keeper is the process that builds it, lets the tasks in, and ends it. It listens
 * on a socket that no jail can see, and each task has a seat: a connection that lasts as long as its command.
 *
 * Slurm kills the keeper with the step that started it. That step's tasks are the keeper's owners, and the last of them
 * stays until the keeper has gone. On a connection:
 *
 *     task    SLURM_CALL with its ticket's path, a SeatKind, and for SEAT_HOSTED the socket to give to host.c
 *     keeper  SLURM_RELAY with a pipe, which carries what the keeper and the launcher have to say
 *     keeper  a frame with the launcher's offer and OFFER_FDS descriptors. It is empty if the jail cannot be joined
 *     task    SLURM_EXIT with the command's wait status. The keeper closes the connection when the task may exit
 */
#pragma once

#include "jail/protocol.h"
#include "job.h"

typedef enum {
    SEAT_IDLE,   /* the holder's, which wants no jail */
    SEAT_JOINS,  /* the task joins the jail */
    SEAT_HOSTED, /* the jail starts the task's command */
} SeatKind;

enum { OFFER_NEWS = HANDLE_COUNT, OFFER_FDS };

/* keeper.c */

/* `is_jobs` is false for a jail that serves only one step. */
_Noreturn void be_keeper(const Job *job, const char *path, int listener, bool is_jobs);
/* This lock keeps a task from connecting, or starting a second keeper, while a keeper is removing its socket. */
int lock_keepers(void);
/* The directory of the keepers' sockets. The caller frees. */
char *keepers_dir(void);

/* seat.c */

typedef struct {
    int socket;
    int messages; /* -1 if the pipe has not come, or has closed */
    Frame offer;
} Seat;

/* Takes a seat in the jail that the ticket's role leads to. `offer` is filled in unless the result is false. */
bool seat_take(const Job *job, Seat *seat);
/* The same in a jail for this step alone, which starts the command that is sent on the other end of `for_host`. */
bool seat_take_hosted(const Job *job, int for_host, Seat *seat);
/* Starts the job's keeper unless there is one, without having the jail built. */
Seat seat_take_idle(const Job *job);
/* Copies the keeper's messages to stderr. */
void seat_copy_messages(Seat *seat);
/* Returns when the keeper no longer needs this process. */
void seat_leave(Seat *seat, int wait_status);

/* These run the task and return its wait status, or -1 if it never got into a jail. */
int run_joined(Job *job, Seat *seat);      /* task.c: in the job's jail */
int run_alone(const Job *job, Seat *seat); /* task.c: in a jail of its own */
int run_together(const Job *job);          /* ranks.c: in one jail with the step's other tasks on this node */

/* join.c: like job_launch with the verb "inside", but in the keeper's jail. */
pid_t job_join(const Seat *seat, int *channel);

/* holder.c */
_Noreturn void hold_jail(Job *job);
