/* The state of a launch, and the steps of its features. launch.c says in which order they are taken. */
#pragma once

#include <poll.h>
#include <signal.h>

#include "base/descendants.h"
#include "base/process.h"
#include "base/system.h"
#include "launch/launch.h"
#include "launch/secrets.h"
#include "launch/service.h"
#include "pointers/writer.h"
#include "state/run_changes.h"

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
    int grace_ms; /* if not 0: at the end it is started if a listener is waiting, gets SERVICE_END_SIGNAL, and has this
                     long to exit before SIGKILL */
    pid_t pid;
    int64_t not_before;
    bool has_failed;
} Service;

/* CPU time in all, and the peaks of the others. */
typedef struct {
    uint64_t cpu_ms, memory, processes;
} Usage;

/* One of the caller's descriptors. */
typedef struct {
    int number;
    int fd;            /* what the jail gets */
    const char *file;  /* a file to mount read-only, */
    const char *mount; /* and where */
    int relay_end;     /* our end of a pipe that stands in for it, or -1 */
    bool is_input;
} Inherited;
typedef LIST(Inherited) InheritedList;

/* The signals and terminal that we were started with. */
typedef struct {
    uint64_t blocked, ignored;
    int signals;  /* a signalfd */
    int terminal; /* -1 without one */
} Caller;

/* A directory in the jail, held open. */
typedef struct {
    const char *path;
    int fd;
} JailTree;

typedef struct {
    pid_t pid; /* of the back end; 0 if it is not running */
    int control;
    int errors;             /* what the back end and `enter` print */
    int mounts, root;       /* its mount namespace and root directory, once it is ready */
    LIST(JailTree) covered; /* by live grants; a process that was in one before is still there */
    uint64_t joins;         /* how many of a job's tasks have joined it */
    bool has_gaps;          /* see BackendStart */
    bool is_ready;
    bool is_empty;         /* `enter` has said that all else in it has ended */
    bool is_lost;          /* it ended without giving the command's status */
    const char *error;     /* once it has ended: the first line that it printed, */
    const char *death;     /* and which of its programs a signal killed, or NULL */
    const char *leftovers; /* the work that was still running when the command ended, or NULL */
} Jail;

typedef struct {
    const LaunchSpec *spec;
    LaunchSpec *changeable; /* the same, for live grants */
    Caller caller;
    InheritedList inherited;
    Jail jail;
    Guard guard;
    PointerWriter writer;
    RunChanges changes;
    Secrets secrets;
    LIST(Service) services;
    struct Network *network; /* network.c's own */
    Listeners listeners;     /* for the JailSpec, */
    int listeners_channel;   /* and its JAIL_NETWORK_FD, which jail_start closes */
    pid_t bus_relay;         /* 0 without one */
    int bus_lifeline;
    Pids other_children; /* ours before the jail was started, and so not the jail's */
    bool has_run_dir;
    bool is_recorded;     /* the start is on record, so the end must be too */
    int log_fd;           /* -1 when there is no log; a service then gets /dev/null */
    const char *log_path; /* NULL likewise */
    int interrupted;      /* a signal that ended the launch before the command started, or 0 */
    bool has_started;     /* the jail was built, and told to run the command */
    Usage usage;
    int status; /* a wait status, once the finish steps begin */
} Launch;

/* Each step dies on failure. Descriptors that a step opens must be close-on-exec. */

/* changes.c */
void changes_start(Launch *launch);
void changes_finish(Launch *launch);

/* draft.c */
void draft_prepare(Launch *launch);
void draft_finish(Launch *launch);

/* resume.c */
void resume_finish(Launch *launch);

/* autorun.c */
void autorun_prepare(Launch *launch);
void autorun_start(Launch *launch);
/* A part of each round of masks_tend. */
void autorun_tend(Launch *launch);
void autorun_finish(Launch *launch);
void autorun_ask(Launch *launch);

/* logins.c */
/* The texts to replace in the private copies, as in Logins. */
Strings logins_swaps(const LaunchSpec *spec);
void logins_start(Launch *launch);
bool logins_are_watched(void);
bool is_login_name(const char *name);
/* A part of each round of masks_tend. The files' directories are added to the inotify instance `changes`. */
void logins_tend(const Launch *launch, int changes);
void logins_finish(Launch *launch);

/* pointers.c */
void pointers_start(Launch *launch);
void pointers_finish(Launch *launch);

/* idle.c: tells the guard of changes that are made while the jail sleeps. */
typedef struct {
    int64_t began, next_check, not_before;
    uint64_t activity;
    Samples samples; /* empty unless the jail has slept since they were taken */
    Strings dirs;
    Descriptors notices;
} IdleWatch;

IdleWatch idle_watch(const Launch *launch);
void idle_tend(IdleWatch *watch, const Launch *launch);
void idle_end(IdleWatch *watch);

/* record.c */
void record_start(Launch *launch);
void record_tend(const Launch *launch);
void record_finish(Launch *launch);

/* audit.c. Those that give a bool give false if the run must stop. */
void audit_start(Launch *launch);
int64_t audit_poll_list(PollList *list);
bool audit_tend(const Launch *launch);
void audit_exec(const Launch *launch, const char *path);
bool audit_copy(const Launch *launch);
void audit_finish(Launch *launch);

/* learn.c */
void learn_start(Launch *launch);
void learn_note(const Launch *launch, const JailReceived *news);
void learn_finish(Launch *launch);

/* sessions.c: `agent-sandbox-ctl exec`. */
bool takes_sessions(const LaunchSpec *spec);
void sessions_listen(Launch *launch);
struct pollfd sessions_watch(void);
void sessions_accept(const Launch *launch);
void session_log_end(const Launch *launch, const JailReceived *news);
void sessions_finish(Launch *launch);

/* tasks.c: a job's tasks, which join the jail. */
void tasks_offer(const Launch *launch);
struct pollfd tasks_watch(const Launch *launch);
bool tasks_have_news(const Launch *launch);
/* Takes the next message that a task's `enter` has sent. False if none is waiting. */
bool tasks_news(const Launch *launch, JailReceived *news);

/* rundir.c: the node-local directory, locked for as long as we live, and what the view needs on the host. */
void rundir_prepare(Launch *launch);
void rundir_fill(const LaunchSpec *spec);
void rundir_finish(Launch *launch);
void make_new_places(const Rules *rules);
void make_mask_files(const View *view);
/* A mount point, below a directory of ours. */
void make_mount_point(const char *own_dir, const char *place, bool is_dir);

/* rescue.c: what the command saved in the throw-away home. */
void rescue_home(const char *run_dir, const char *run_id);

/* freshen.c: keeps cleaners of /tmp away from a running jail's files. */
void freshen_farm(const LaunchSpec *spec);
int64_t freshen_due(void);
void freshen_tend(const LaunchSpec *spec);

/* limits.c, in the order of calling. */
void limits_prepare(Launch *launch);
void limits_complete_spec(const LaunchSpec *spec, JailSpec *inside);
void limits_enter(void); /* in the child that becomes the back end */
void limits_announce(Launch *launch);
void limits_start(const Launch *launch);
int64_t limits_due(void);
bool limits_tend(Launch *launch); /* false if the run must stop */
void limits_finish(Launch *launch);

/* usage.c. Unless `exactly`, memory that processes share is counted for each. */
Usage usage_now(const Launch *launch, bool exactly);
uint64_t scratch_in_memory(const Launch *launch);
uint64_t scratch_on_disk(const LaunchSpec *spec);

/* inherit.c: the caller's descriptors, with no more rights than they were opened with. */
InheritedList inherit_list(void);
void inherit_narrow(Launch *launch);
bool inherit_send(const InheritedList *list, int control);
/* Starts the relays and closes our copies, but for stderr. */
void inherit_hand_over(InheritedList *list);
void inherit_finish(Launch *launch);

/* relay.c: both take over their descriptors. */
void relay_input(int from, int to);
void relay_output(int from, int to, int number);
/* False if output was lost. */
bool relays_finish(void);

/* user_lookup.c */
void user_lookup_prepare(Launch *launch);

/* bus.c */
void bus_prepare(Launch *launch);
void bus_finish(Launch *launch);

/* slurm.c */
void slurm_prepare(Launch *launch);
/* Gives the chaperon what site_put_update wrote, for the jobs that are submitted from now on. False with errno. */
bool slurm_update(const Buf *update);

/* signing.c */
void signing_prepare(Launch *launch);

/* git_relay.c. The second is for a live grant, and gives false with errno. */
void git_relay_prepare(Launch *launch);
bool git_relay_update(Launch *launch, const ServiceSpec *planned);

/* network.c */
void network_prepare(Launch *launch);
void network_enter(Launch *launch); /* in the child that becomes the back end */
void network_start(Launch *launch);
/* Adds published ports and host ports to the running jail. */
bool network_add(Launch *launch, const Listeners *wanted, Error *error);
void network_finish(Launch *launch);

/* fabric.c */
/* Takes over `route`, a netlink socket in the jail's network. */
void fabric_prepare_jail(Launch *launch, int route);
void fabric_prepare(Launch *launch);
/* Publishes those of the planned servers in jobs that are new. */
bool fabric_publish(Launch *launch, const NetworkSpec *planned, Error *error);

/* keys.c */
void authority_prepare(Launch *launch);
void authority_await(Launch *launch);
/* `from_gate` is -1 unless the gate hands connections over, and `ledger` is -1 without a gate. */
void key_broker_add(Launch *launch, int listener, int from_gate, int ledger);
/* For our own texts. In the open network the kernel chooses the key broker's port. The caller frees. */
char *with_key_broker_port(const Launch *launch, const char *text);

/* services.c. The launch takes over a service's descriptors. */
void launch_add_service(Launch *launch, Service service);
/* NULL if the run has no such service. */
Service *service_named(const Launch *launch, const char *helper);
/* A listening socket that the jail sees as JAIL_RUN_DIR/name. */
int launch_listen(const Launch *launch, const char *name);
/* One for agent-sandbox-ctl, or -1 if the run's directory is not in the one that is hidden from every jail. */
int listen_for_user(const LaunchSpec *spec, const char *name);
/* Adds the listeners of services that are not running. Returns when to ask again. */
int64_t services_poll_list(const Launch *launch, PollList *list);
void services_tend(Launch *launch);
void services_stop(Launch *launch);

/* secrets.c: follows the project's secrets. Those that give a bool give false if the run must stop. */
/* Once the jail is built, and before the command starts. */
void secrets_start(Launch *launch);
/* Masks and follows what a report of `inspect` adds. `is_complete` is cleared if one of its files has moved again. */
bool secrets_take(Launch *launch, const ScanReport *report, bool *is_complete);
/* Notes moves, and masks replacements. Their directories are added to the inotify instance `changes`. */
bool secrets_tend(Launch *launch, int changes);
/* Stops following the secret at that path, which the user has granted by name. */
void secrets_release(Launch *launch, const char *path);
void secrets_finish(Launch *launch);

/* scan.c: the scan beside the run. */
void scan_prepare(Launch *launch);
/* Starts `inspect` with a request of that kind. */
Helper scan_ask(const Launch *launch, InspectRequest kind, const char *next_dir);
/* Returns when scan_tend is due. */
int64_t scan_poll_list(const Launch *launch, PollList *list);
bool scan_tend(Launch *launch);
void scan_finish(Launch *launch);

/* jail.c */
void jail_prepare(Launch *launch);
/* Runs the command, and gives its wait status. */
int jail_run(Launch *launch);
void jail_finish(Launch *launch);
/* After jail_finish: says so if the jail, once built, was killed or failed. */
void jail_report(Launch *launch);
/* After jail_finish: dies with the reason why the jail could not be built. */
_Noreturn void jail_give_up(const Launch *launch);
/* Our children that are not the jail's. The caller frees the items. */
Pids own_processes(const Launch *launch);

/* start.c: starts the back end, and sets launch->jail. */
void jail_start(Launch *launch);
/* What an `enter` that joins the jail is to be given: its spec and then the variables, each as put_bytes writes it. */
void jail_put_joining(const Launch *launch, Buf *out);

/* supervise.c */
Caller caller_take_over(void);
/* False if the jail ended first, or if a signal interrupted the launch. */
bool jail_await_ready(Launch *launch);
/* The command's wait status, or -1 if the jail ended without one. */
int jail_supervise(Launch *launch);
/* Takes at most that many messages from a job's tasks. */
void hear_tasks(Launch *launch, size_t most);
void terminal_take_back(const Caller *caller);

/* masks.c: puts back a mask that a change from outside has dropped. */
typedef struct {
    Launch *launch;
    const LaunchSpec *spec;
    const Jail *jail;
    int changes; /* inotify, or -1 */
    int64_t next_check;
} MaskWatch;

/* What the directories of watched names are watched for. */
#define NAME_EVENTS (IN_CREATE | IN_MOVED_TO | IN_DELETE | IN_MOVED_FROM | IN_ONLYDIR)

MaskWatch masks_watch(Launch *launch);
/* Makes the mounts that the back end has left to us. Dies on failure. */
void masks_fill_gaps(const Launch *launch);
/* False if the run must stop. */
bool masks_tend(MaskWatch *watch);
/* Mounts on that path in the running jail, if the host's file shows there. False if the run must stop. */
bool keep_covered(const LaunchSpec *spec, const Jail *jail, const Watch *watch);

/* live.c: takes the grants that agent-sandbox-ctl sends. */
void live_prepare(Launch *launch);
void live_poll_list(PollList *list);
void live_tend(MaskWatch *masks);

/* graft.c: makes the jail's view at and beneath that path the planned one. */
bool graft(Launch *launch, const LaunchSpec *planned, const char *path, Error *error);

/* git.c: the settings for git inside. keep_covered calls the second before it masks a path. */
void git_write_settings(const LaunchSpec *spec);
void git_write_times(const Launch *launch);
void git_add_mask(const LaunchSpec *spec, const char *path, bool is_dir);

/* worktrees.c: a part of each round of masks_tend. False if the run must stop. */
bool worktrees_are_watched(const LaunchSpec *spec);
bool worktrees_tend(const MaskWatch *masks);
