/*
 * The auto-run guard: compares the files that run programs later with how a run found them, and sets aside what is new.
 * It cannot tell the jail's writes from the user's, so it deletes nothing: `agent-sandbox-ctl accept` puts things back.
 * This is the launcher's side. The files themselves are parsed only by the `guard` helper.
 */
#pragma once

#include "base/helper.h"
#include "guard/snapshot.h"

typedef struct {
    Snapshot wanted;     /* each sample has only its path and kind */
    const char *git_dir; /* NULL without a repository */
    bool is_required;    /* by the admin */
} GuardPlan;

/* All zero until guard_begin. */
typedef struct {
    Helper helper;
    Buf snapshot;     /* encoded; empty unless a review is due */
    const char *file; /* where it is stored */
    bool is_reviewing;
} Guard;

/* Finishes the work of runs that were killed. Before the Survey, so that it sees the files as they should be. */
void guard_sweep(void);

/* Takes the snapshot and stores it. Dies if it cannot be stored and the admin requires the guard. */
void guard_begin(Guard *guard, const GuardPlan *plan);

/* Starts the review early, once every process in the jail has ended. Calling it is optional. */
void guard_begin_review(Guard *guard);
/* Waits for the review, and tells the user and the log. Does nothing if no review is due. */
void guard_end(Guard *guard, int log_fd);
