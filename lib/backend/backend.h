/* What builds the jail. A back end reads the Plan, carries out each operation, and reports those that it cannot. */
#pragma once

#include "base/process.h"
#include "jail/protocol.h"
#include "plan/backend.h"

typedef struct {
    const char *file;  /* a host file that the caller opened for reading, */
    const char *mount; /* and the mount point in JAIL_RUN_DIR where it is to show read-only */
} InheritedFile;

/* The chain is env-scrub, `argv`, and enter, which needs descriptors 0 to 6 passed through. */
struct BackendStart {
    const Plan *plan;
    const char *terminal; /* the caller's, or NULL */
    LIST(InheritedFile) inherited;
    int first_fd;      /* the number that the first of `files` will have */
    Descriptors files; /* to fill in; closed once the chain has started */
    Strings argv;      /* to fill in: the program and its options, with no "enter"; it gets an empty environment */
    JailSpec *spec;    /* to complete with what enter must check or grant */
};

extern const Backend bwrap_backend, firejail_backend, landlock_backend;

/* choice.c: probes the host, and sets plan->host and plan->backend. */
void backend_choose(Plan *plan);
/* Every fact, found afresh, for `doctor`. */
Host backend_survey(Plan *plan);

/* confinement.c: what Landlock and the duties' filter must add on this host. Last of all. */
void backend_confine(Plan *plan);
/* Whether the jail may connect to sockets that others made there. */
bool verdict_offers_sockets(const Verdict *verdict);

/* For `start`, where there are namespaces: enter is to find its own of that kind ("mnt", "pid", "ipc", "net"). */
void backend_expect_namespace(JailSpec *spec, const char *kind);
/* And the host's file at `path` if `same`, else anything but that. Dies if it has gone since the Plan was made. */
void backend_expect_file(JailSpec *spec, const char *path, bool same, bool is_dir, bool read_only);

/* For `settle`: says what becomes of automounts beneath read-only grants. */
void backend_warn_of_automounts(Plan *plan, bool can_shut_out);
