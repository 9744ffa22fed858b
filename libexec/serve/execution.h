/* One execution, from its place in the queue to its audit record. */
#pragma once

#include "output.h"
#include "serve.h"

enum { FROM_STDOUT, FROM_STDERR, FROM_LAUNCHER, SOURCE_COUNT };

typedef struct {
    ExecutionSpec spec;
    json_t *record;  /* the audit columns; only the request's own thread uses it */
    json_t *summary; /* a copy of the initial record, for other threads */
    char *dir;
    int client; /* the caller's socket */
    pid_t launcher;
    int sources[SOURCE_COUNT]; /* each is -1 after its end of file */
    _Atomic int lifeline;      /* a copy of the status socket; shutting it down ends the jail */
    Output outputs[FROM_LAUNCHER];
    Buf status;
    int64_t began, deadline;
    uint64_t peak_processes;
    _Atomic bool is_cancelled;
    bool is_killed, is_admitted, has_failed;
    Error failure;
} Execution;

/* Takes ownership of the spec. Returns NULL if the request is refused. */
Execution *execution_start(ExecutionSpec *spec, const Client *client, const char *address, int socket,
                           Refusal *refusal);
/* Waits a short while for output. False once the jail has ended and the record is complete. */
bool execution_advance(Execution *execution);
/* Any thread may call this while the execution is in the queue. */
void execution_cancel(Execution *execution);
/* Cancels the execution first if it is still running. */
void execution_free(Execution *execution);

/* outcome.c: completes the record from what the launcher said. */
void outcome_record(Execution *execution);

/* queue.c */
bool queue_admit(Execution *execution, Refusal *refusal);
void queue_leave(Execution *execution);
/* Copies of the records of a client's running executions, oldest first. */
json_t *queue_running(const Client *client);
bool queue_cancel(const Client *client, const char *id);
/* Stops admitting, and returns when all executions have ended. Those that outlast the grace period are cancelled. */
void queue_drain(void);
