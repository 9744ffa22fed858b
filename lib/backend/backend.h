/*
 * What builds the jail. A back end declares what it can do, and is given a View and a JailShape. It reads no
 * configuration: if it cannot carry out a rule it says so, and the Plan decides what that means. The code that
 * runs it is in start/.
 */
#pragma once

#include "backend/facts.h"
#include "jail/protocol.h"
#include "view/view.h"

/* What enforces the network mode. With the first two the jail is in the host's network namespace. */
typedef enum {
    NETWORK_BY_NOTHING,
    NETWORK_BY_FILTER,   /* seccomp, and for the gate the syscall supervisor */
    NETWORK_BY_BACKEND,  /* it makes a namespace, and `enter` the gate's sockets in that */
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
    bool is_staged;       /* our own code makes the mounts: see start/stage.h */
    uint64_t scratch_max; /* if not 0, the scratch directories in memory together get that many bytes */
} JailShape;

/* A rule that cannot be carried out, and what the jail gets instead. */
typedef struct {
    const Rule *rule;
    const char *outcome;
} Shortfall;

/* The view in a back end's own terms. */
typedef struct {
    Buf profile;          /* firejail's */
    LIST(Verdict) checks; /* firejail's, for `enter` */
    Grants grants;        /* Landlock's */
    LIST(Shortfall) shortfalls;
    bool lacks[PROMISE_COUNT];
    Strings warnings;
} Translation;

typedef struct {
    const char *name;
    FactId works;

    /* Its capabilities. Code outside this folder asks for these, never for the name. */
    bool can_remap;          /* it can mount a file or directory at a path other than its own */
    bool can_mask;           /* it can mask or protect a path in a writable tree, and mount /proc, /dev and scratch */
    bool can_share_tmp;      /* it can show the host's /tmp while it hides other jails' files there */
    bool has_user_namespace; /* it runs in one that we control, as nesting, the filtered network and remasking need */
    FactId isolates;         /* whether it can make an empty network namespace; FACT_COUNT for never */
    PidSpace pids;

    /* For the Survey: has an open map record what `translate` will ask. May be NULL. */
    void (*look_up)(const PathMap *paths);
    /* For the Plan: does no I/O, and corrects the verdicts to what the jail will really get. May be NULL. */
    void (*translate)(const JailShape *shape, View *view, Translation *out);
} Backend;

extern const Backend bwrap_backend, firejail_backend, landlock_backend;

/* NULL if there is none. */
const Backend *backend_named(const char *name);
