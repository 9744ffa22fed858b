/* What builds the jail. A back end reads the Plan, carries out each operation, and reports those that it cannot. */
#pragma once

#include "base/process.h"
#include "jail/protocol.h"
#include "plan/plan.h"

typedef struct {
    const char *file;  /* a host file that the caller opened for reading, */
    const char *mount; /* and the mount point in JAIL_RUN_DIR where it is to show read-only */
} InheritedFile;

/* The chain is env-scrub, `argv`, and enter, which needs descriptors 0 to 6 passed through. */
typedef struct {
    const Plan *plan;
    const char *terminal; /* the caller's, or NULL */
    LIST(InheritedFile) inherited;
    int first_fd;      /* the number that the first of `files` will have */
    Descriptors files; /* to fill in; closed once the chain has started */
    Strings argv;      /* to fill in: the program and its options, with no "enter"; it gets an empty environment */
    JailSpec *spec;    /* to complete with what enter must check or grant */
} BackendStart;

typedef struct Backend {
    const char *name;
    FactId works;
    FactId isolates; /* whether it can make an empty network namespace; FACT_COUNT for never */
    PidSpace pids;
    /*
     * It can show or hide a host path, but put nothing else there: see in_place.h. Nor does it run in a user namespace
     * of ours, which the filtered network, nested sandboxes and putting masks back all need.
     */
    bool in_place;
    void (*settle)(Plan *plan); /* settles the view, so that it tells what the jail will really get */
    /* The run's directory has been made. May be called again after a failed start. */
    void (*start)(BackendStart *start);
    void (*prepare)(const Plan *plan); /* in the child that becomes the chain; may be NULL */
    /* What to do about a failed start, from what it printed. */
    const char *(*mend)(const char *output);
} Backend;

extern const Backend bwrap_backend, firejail_backend, landlock_backend;

/* choice.c: probes the host, and sets plan->host and plan->backend. */
void backend_choose(Plan *plan);
/* Every fact, found afresh, for `doctor`. */
Host backend_survey(Plan *plan);

/* confinement.c: what Landlock and the duties' filter must add on this host. Last of all. */
void backend_confine(Plan *plan);
/* Whether the jail may connect to sockets that others made there. */
bool verdict_offers_sockets(const Verdict *verdict);

/* A rule that cannot be carried out, and what the jail gets instead. Dies if it is an admin's block; else warns. */
void backend_cannot(Plan *plan, const Rule *rule, const char *outcome);
/* A promise that this jail lacks. If `key` asks for it, an admin's value stops the launch and a user's is warned of. */
void backend_lacks(Plan *plan, PromiseId promise);
void backend_cannot_set(Plan *plan, KeyId key, PromiseId promise);

/* For `start`, where there are namespaces: enter is to find its own of that kind ("mnt", "pid", "ipc", "net"). */
void backend_expect_namespace(JailSpec *spec, const char *kind);
/* And the host's file at `path` if `same`, else anything but that. Dies if it has gone since the Plan was made. */
void backend_expect_file(JailSpec *spec, const char *path, bool same, bool is_dir, bool read_only);
