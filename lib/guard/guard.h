/*
 * The auto-run guard keeps a jail from leaving behind anything that runs a program outside. Where it can, it gives the
 * jail a private copy and merges the harmless changes back. Other files are compared with how the run found them, and
 * what is new is set aside. It deletes nothing: `agent-sandbox-ctl accept` puts things back.
 * This is the launcher's side. The files themselves are parsed only by the `guard` helper.
 */
#pragma once

#include "base/helper.h"
#include "guard/copies.h"
#include "guard/snapshot.h"

typedef struct {
    Snapshot wanted; /* each sample has only its path, kind and shield. */
    Copies copies;
    const char *git_dir;  /* NULL without a repository */
    bool can_nest;        /* the jail is allowed to make namespaces of its own */
    bool follows_project; /* by its identity, if it is renamed */
    bool is_required;     /* by the admin */
} GuardPlan;

/* All zero until guard_begin. */
typedef struct {
    Helper helper;
    const char *run_id;
    Buf snapshot, copies;           /* encoded; empty unless a review of them is due */
    const char *file, *copies_file; /* where they are stored */
    const char *project;            /* a path that follows the project if it is renamed, or NULL */
    Strings shielded;               /* the files that a mount still keeps the jail from replacing */
    bool was_killed;
    bool may_ask; /* the caller sets this */
    bool is_reviewing, has_set_aside;
    bool is_locked; /* this process has stored the snapshot, and holds its lock */
} Guard;

/* Whether a person is at a terminal, and could answer a question. */
bool guard_can_ask(void);

/* Finishes the work of runs that were killed. Before the Survey, so that it sees the files as they should be. */
void guard_sweep(bool may_ask);
/* The same for the private copies of a killed run on this node. */
void guard_sweep_copies(const char *run_dir);
/* Whether the run's directory is still needed for that. */
bool guard_has_copies(const char *run_dir);

/* Takes the snapshot and stores it. Dies if it cannot be stored and the admin requires the guard. */
void guard_begin(Guard *guard, const GuardPlan *plan);
/* Fills the copies that copies_make has made, and records them in the run's directory. Dies on failure. */
void guard_begin_copies(Guard *guard, const Copies *planned, const Strings *swaps, const char *run_dir);
/* Before a live grant: at and beneath that path, guards what `plan` does, in place of what was guarded there. */
bool guard_extend(Guard *guard, const GuardPlan *plan, const char *path, Error *error);
bool guard_is_due(const Guard *guard);
/* From now on the jail could replace the shielded files at or beneath that path, so they are compared like others. */
void guard_expose(Guard *guard, const char *path);

/* Starts the review early, once every process in the jail has ended. Calling it is optional. */
void guard_begin_review(Guard *guard);
/* Waits for the review, and tells the user and the log. Does nothing if no review is due. */
void guard_end(Guard *guard, int log_fd);
/* Asks at the terminal whether to put back what was set aside, if there is any and `may_ask` is set. */
void guard_ask(const Guard *guard);
