/* One order, from its place in the queue to its audit record. */
#pragma once

#include "output.h"
#include "serve.h"

enum { FROM_STDOUT, FROM_STDERR, FROM_LAUNCHER, SOURCE_COUNT };

typedef struct {
    ExecutionSpec spec;
    json_t *record;  /* the audit columns; only the request's own thread uses it */
    json_t *summary; /* the same at the start, for other threads */
    char *dir;
    int client; /* the caller's socket */
    pid_t launcher;
    int sources[SOURCE_COUNT]; /* -1 once it has ended */
    _Atomic int lifeline;      /* a copy of the launcher's, for other threads to shut down */
    Output outputs[FROM_LAUNCHER];
    Buf status;
    int64_t began, deadline;
    uint64_t peak_processes;
    _Atomic bool is_cancelled;
    bool is_killed, is_admitted, has_failed;
    Error failure;
} Execution;

/* Takes over the order. NULL if it is refused. */
Execution *execution_start(ExecutionSpec *spec, const Client *client, const char *address, int socket,
                           Refusal *refusal);
/* Waits a short while for output. False once the jail has ended and the record is complete. */
bool execution_advance(Execution *execution);
/* From any thread, while it is in the queue. */
void execution_cancel(Execution *execution);
/* Ends it first, if need be. */
void execution_free(Execution *execution);

/* outcome.c: completes the record from what the launcher said. */
void outcome_record(Execution *execution);

/* queue.c */
bool queue_admit(Execution *execution, Refusal *refusal);
void queue_leave(Execution *execution);
/* Copies of the records of a client's running executions, oldest first. */
json_t *queue_running(const Client *client);
bool queue_cancel(const Client *client, const char *id);
/* Admits no more, and returns when all have ended, by force after the grace. */
void queue_drain(void);
