/* What builds the jail. A back end reads the Plan, carries out each operation, and reports those that it cannot. */
#pragma once

#include "base/process.h"
#include "jail/protocol.h"
#include "plan/plan.h"

typedef struct {
    const char *file;  /* a host file that the caller opened for reading, */
    const char *mount; /* and the mount point in JAIL_RUN_DIR where it is to show read-only */
} InheritedFile;

/* The chain is env-scrub, perhaps the broker, `argv`, and enter, which needs descriptors 0 to 6 passed through. */
typedef struct {
    const Plan *plan;
    const char *terminal; /* the caller's, or NULL */
    LIST(InheritedFile) inherited;
    int first_fd;      /* the number that the first of `files` will have */
    Descriptors files; /* to fill in; closed once the chain has started */
    Strings argv;      /* to fill in: the program and its options, with no "enter"; it gets an empty environment */
    JailSpec *spec;    /* to complete: `pids`, and what enter must check. The rest is filled in */
} BackendStart;

typedef struct Backend {
    const char *name;
    bool mounts;       /* the view is a mount namespace that the launcher may enter, to put masks back */
    bool in_place;     /* it can show or hide a host path, but put nothing else there: see in_place.h */
    bool in_our_netns; /* it can start in the launcher's user and network namespaces, as `filtered` needs */
    FactId isolates;   /* whether it can make an empty network namespace; FACT_COUNT for never */
    /* Both may be NULL. They change nothing on the host, and report through the functions below. */
    void (*settle)(Plan *plan); /* just after view_settle: makes the view tell what the jail will really get */
    void (*finish)(Plan *plan); /* last of all */
    /* The run's directory has been made. May be called again after a failed start. */
    void (*start)(BackendStart *start);
    /* What to do about a failed start, from what it printed. */
    const char *(*mend)(const char *output);
} Backend;

extern const Backend bwrap_backend;

/* Strongest first; ends with NULL. */
extern const Backend *const backends[];
/* NULL if there is none of that name. */
const Backend *backend_named(const char *name);

/* A rule that cannot be carried out, and what the jail gets instead. Dies if it is an admin's or binding; else warns.
 */
void backend_cannot(Plan *plan, const Rule *rule, const char *outcome);
/* The same for a key with one value. A shipped default that is lost is only noted as weaker. */
void backend_cannot_set(Plan *plan, KeyId key, const char *outcome);
/* Adds a clause to plan->weaker: what this jail lacks beside one that bwrap builds on a current kernel. */
void backend_weaker(Plan *plan, const char *clause);

/* For `start`, where there are namespaces: enter is to find its own of that kind ("mnt", "pid", "ipc", "net"). */
void backend_expect_namespace(JailSpec *spec, const char *kind);
/* And that operation's mount in place. Dies if its path has changed since the Plan was made. */
void backend_expect_mount(JailSpec *spec, const Op *op);
