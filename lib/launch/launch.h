/* Carries out a Plan: makes the run's directories, starts the jail and its helpers, waits, and cleans up. */
#pragma once

#include "base/descendants.h"
#include "base/process.h"
#include "launch/service.h"
#include "plan/plan.h"

/*
 * A helper that starts when one of its listeners is first readable, and again after it dies. It runs outside the jail
 * in its own session, in "/", and is killed when the run ends. service.h says what it finds on its descriptors.
 */
typedef struct {
    const char *helper; /* its name in libexec */
    Strings arguments;  /* other users can read these */
    Strings env;
    Buf settings;          /* a fresh file in memory at each start */
    Descriptors listeners; /* from SERVICE_FIRST_FD on, in this order */
    Descriptors extras;    /* follow the listeners; never polled */
    bool eager;            /* start at once */
    int grace_ms; /* if not 0: at the end it is started if a listener is waiting, gets SIGTERM, and has this long to
                     exit before SIGKILL */
    pid_t pid;
    int64_t not_before;
    bool was_told_to_end, has_failed;
} Service;

/* CPU time in all, and the peaks of the others. */
typedef struct {
    uint64_t cpu_ms, memory, processes;
} Usage;

typedef struct {
    const Plan *plan;
    Usage usage;
    Guard guard;
    bool has_started;      /* the jail was built, and told to run the command */
    int log_fd;            /* -1 when there is no log; a service then gets /dev/null */
    const char *log_path;  /* NULL likewise */
    const char *state_dir; /* the run's lasting directory, or NULL if it could not be made */
    LIST(Service) services;
    void *network;           /* lib/launch/network.c's own */
    Listeners doors;         /* for the JailSpec, */
    int doors_channel;       /* and its JAIL_NETWORK_FD, which jail_start closes */
    Pids inherited_children; /* ours before the launch, and so not the jail's */
} Launch;

/*
 * Runs the command with our descriptors (those not close-on-exec), passes on the signals that we get, and returns its
 * wait status. Dies if the jail cannot be built. Call it once, before starting any thread.
 */
int launch(const Plan *plan);

/* Clears what killed runs left on this node. */
void rundir_sweep(void);
/* Until we exit no launch does so. For trial jails, whose throw-away state must not receive a killed run's work. */
void rundir_hold_off_sweeps(void);

/* The launch takes over the descriptors. */
void launch_add_service(Launch *launch, Service service);

/* A listening socket that the jail sees as JAIL_RUN_DIR/name. Dies on failure. */
int launch_listen(const Launch *launch, const char *name);

/* Hooks, in the order of calling. Each dies on failure. Descriptors that they open must be close-on-exec. */
void slurm_prepare(Launch *launch);
void network_prepare(Launch *launch);
void network_enter(Launch *launch);   /* in the child, which then execs env-scrub and so the back end */
void network_started(Launch *launch); /* in the parent, just after the fork; the command waits until it returns */
void network_finish(Launch *launch);  /* after the jail and the services have ended */
