/* The steps of a launch, for the files of this folder. */
#pragma once

#include <poll.h>
#include <signal.h>

#include "jail/protocol.h"
#include "launch/launch.h"

/* rundir.c: the node-local directory, locked for as long as we live, and what the view needs on the host. */
void rundir_make(const Plan *plan);
void rundir_fill(const Plan *plan);
void rundir_remove(const Plan *plan);
/* A mount point, below a directory of ours, that is known not to be work of the user's. */
void make_mount_point(const char *own_dir, const char *place, bool is_dir);

/* rescue.c: what the command saved in the throw-away home. */
void mark_as_ours(int dir_fd, const char *name);
void rescue_home(const char *run_dir, const char *run_id);

/* record.c */
void record_start(Launch *launch);
void record_end(const Launch *launch, int wait_status);

/* inherit.c: the caller's descriptors, with no more rights than they were opened with. */
typedef struct {
    int number;
    int fd;            /* what the jail gets */
    const char *file;  /* a file to mount read-only, */
    const char *mount; /* and where */
    int relay_end;     /* our end of a pipe that stands in for it, or -1 */
    bool is_input;
} Inherited;
typedef LIST(Inherited) InheritedList;

/* Before anything else opens a descriptor. */
InheritedList inherit_list(void);
void inherit_narrow(const Plan *plan, InheritedList *list);
bool inherit_send(const InheritedList *list, int control);
/* Starts the relays and closes our copies, but for stderr. */
void inherit_hand_over(InheritedList *list);

/* relay.c: both take over their descriptors. */
void relay_input(int from, int to);
void relay_output(int from, int to, int number);
/* False if output was lost. */
bool relays_finish(void);

/* services.c */
typedef LIST(struct pollfd) PollList;
/* Adds the listeners of services that are not running. Returns when to ask again. */
int64_t services_poll_list(const Launch *launch, PollList *list);
void services_tend(Launch *launch);
void services_stop(Launch *launch);

/* audit.c. The two that give a result give false if the run must stop. */
void audit_start(const Launch *launch);
int64_t audit_poll_list(PollList *list);
bool audit_tend(const Launch *launch);
void audit_exec(const Launch *launch, const char *path);
void audit_finish(const Launch *launch);
bool audit_copy(const Launch *launch);

/* keys.c. `ledger` is -1 without a gate. */
void key_broker_add(Launch *launch, int listener, int ledger);
/* In the open network the kernel chooses its port. The caller frees. */
char *with_key_broker_port(const Launch *launch, const char *text);

/* bus.c: the pid of the system bus's proxy, or 0. */
pid_t bus_start(const Plan *plan, int *lifeline);
void bus_stop(pid_t pid, int lifeline);

/* start.c */
typedef struct {
    uint64_t blocked, ignored;
    int signals;  /* a signalfd */
    int terminal; /* -1 without one */
} Caller;

typedef struct {
    pid_t pid;
    int control;
    int errors;       /* what the back end and `enter` print */
    int mounts, root; /* its mount namespace and root directory, once it is ready */
    bool is_empty;    /* `enter` has said that all else in it has ended */
} Jail;

Jail jail_start(Launch *launch, const Caller *caller, const InheritedList *inherited);

/* supervise.c */
Caller caller_take_over(void);
/* False if the jail ended first. A deadly signal meanwhile is stored in `interrupted`. */
bool jail_await_ready(Jail *jail, const Caller *caller, int *interrupted);
/* The command's wait status, or -1 if the jail ended without one. */
int jail_supervise(Launch *launch, Jail *jail, const Caller *caller);
void terminal_take_back(const Caller *caller);

/* usage.c. Unless `exactly`, memory that processes share is counted for each. */
Usage usage_now(const Launch *launch, const Jail *jail, bool exactly);
uint64_t scratch_in_memory(const Plan *plan, const Jail *jail);
uint64_t scratch_on_disk(const Plan *plan);

/* limits.c, in the order of calling. */
void limits_prepare(const Plan *plan);
void limits_complete_spec(const Plan *plan, JailSpec *spec);
void limits_enter(void); /* in the child that becomes the chain */
void limits_announce(const Launch *launch);
void limits_start(const Launch *launch);
int64_t limits_due(void);
bool limits_tend(Launch *launch, const Jail *jail); /* false if the run must stop */
void limits_finish(Launch *launch);

/* masks.c: puts back a mask that a change from outside has dropped. */
typedef struct {
    const Plan *plan;
    const Jail *jail;
    int changes; /* inotify, or -1 */
    int64_t next_check;
} MaskWatch;

MaskWatch masks_watch(const Plan *plan, const Jail *jail);
/* False if the run must stop. */
bool masks_tend(MaskWatch *watch);
