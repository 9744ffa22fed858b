/*
 * A back end builds the jail. It declares its capabilities, and is given a View and a JailShape. It reads no
 * configuration. If it cannot enforce a rule it reports that, and the Plan decides what to do. start/ runs it.
 */
#pragma once

#include "backend/facts.h"
#include "jail/protocol.h"
#include "view/view.h"

/* What enforces the network mode. With the first two the jail is in the host's network namespace. */
typedef enum {
    NETWORK_BY_NOTHING,
    NETWORK_BY_FILTER,   /* seccomp; the syscall supervisor connects to the gate */
    NETWORK_BY_BACKEND,  /* the back end makes a namespace; `enter` makes the gate's sockets in it */
    NETWORK_BY_LAUNCHER, /* network_enter makes user and network namespaces, so the back end must restore the ids */
} NetworkMeans;

/* All that a back end is told about the jail. */
typedef struct {
    const View *view;
    const Host *host;
    const char *run_dir, *shared_dir;
    const char *account_home; /* without symlinks */
    NetworkMeans network;
    bool has_private_ipc, hides_accounts;
    bool shows_cgroup;    /* it has no cgroup namespace, so that programs find the limits that Slurm has set */
    bool is_staged;       /* our own code makes the mounts: see start/stage.h */
    uint64_t scratch_max; /* the total size limit of in-memory scratch directories, in bytes; 0 for none */
} JailShape;

/* A rule that cannot be carried out, and what the jail gets instead. */
typedef struct {
    const Rule *rule;
    const char *outcome;
} Shortfall;

/* The view in a back end's own terms. */
typedef struct {
    Buf profile;          /* for firejail */
    LIST(Verdict) checks; /* for firejail: what `enter` must verify */
    Grants grants;        /* for Landlock */
    LIST(Shortfall) shortfalls;
    bool lacks[PROMISE_COUNT];
    Strings warnings;
} Translation;

typedef struct {
    const char *name;
    FactId works;

    /* Capabilities. Code outside this directory tests these, never the back end's name. */
    bool can_remap;          /* it can mount a file or directory at a path other than its own */
    bool can_mask;           /* it can mask or protect a path in a writable tree, and mount /proc, /dev and scratch */
    bool can_share_tmp;      /* it can show the host's /tmp while it hides other jails' files there */
    bool has_user_namespace; /* we control its user namespace, which nesting, filtering and remasking need */
    FactId isolates;         /* the fact that says if it can isolate the network; FACT_COUNT for never */
    PidSpace pids;

    /* For the Survey: does the path lookups that `translate` will need, so that `paths` records them. May be NULL. */
    void (*look_up)(const PathMap *paths);
    /* For the Plan: does no I/O, and corrects the verdicts to what the jail will really get. May be NULL. */
    void (*translate)(const JailShape *shape, View *view, Translation *out);
} Backend;

extern const Backend bwrap_backend, firejail_backend, landlock_backend;

/* NULL if there is none. */
const Backend *backend_named(const char *name);
