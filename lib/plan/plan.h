/*
 * The Plan: what a Policy means on this host. Making one changes nothing and prints nothing; what cannot be planned
 * dies with the cause and the mend. It lives as long as the process.
 */
#pragma once

#include "credential/route.h"
#include "formats/git_repository.h"
#include "guard/guard.h"
#include "jail/protocol.h"
#include "policy/policy.h"
#include "state/memory.h"
#include "survey/host.h"
#include "view/view.h"

/* All of it is data for the inside of the jail, and may be hostile unless `env_is_ours`. */
typedef struct {
    Strings command; /* empty for COMMAND, else the user's shell */
    const char *dir; /* where it starts; NULL for the current directory if that is in the project, else the project */
    Strings env;     /* before scrubbing */
    Entries inside_env;     /* NAME=VALUE, set last, so that nothing outside goes by them */
    const char *env_file;   /* where those are from, or NULL */
    bool env_is_ours;       /* it is the launching person's own, so toolchains may be followed from it */
    Strings toolchain_env;  /* if not, a trusted environment to follow them from; may be empty */
    const char *tmp_dir;    /* a host directory to show as /tmp, or NULL for one in memory */
    bool relay_no_signals;  /* the caller passes signals on by itself; the launcher ignores them */
    const char *run_id;     /* NULL for a new one */
    const char *draft_tree; /* where writes to the project go, if draft_enter has mounted a draft on it */
    int status_fd;          /* if not 0, the run is ended when its other end closes */
    bool is_scheduled;      /* a job: Slurm sets its limits */
    bool only_looking;      /* for --dry-run and explain: not even a cache is written */
} Request;

/* What enforces the mode. With the first two the jail is in the host's network namespace. */
typedef enum {
    NETWORK_BY_NOTHING,
    NETWORK_BY_FILTER,   /* seccomp, and for the gate the broker */
    NETWORK_BY_BACKEND,  /* it makes a namespace, and `enter` the gate's sockets in that */
    NETWORK_BY_LAUNCHER, /* network_enter makes user and network namespaces, so the back end must restore the ids */
} NetworkMeans;

typedef struct {
    NetworkMode asked, mode;
    NetworkMeans means;
    const void *details; /* lib/plan/parts/network.c's own; NULL without a gate */
} NetworkPlan;

typedef struct {
    bool offered;
    const void *details; /* lib/plan/parts/slurm.c's own */
} SlurmPlan;

typedef struct {
    const char *name, *helper;
} Stub;

/* As in the JailSpec. */
typedef struct {
    uint32_t handled, scopes, duties;
    Grants grants;
} Confinement;

/* A host path whose content reaches the jail, or that the jail writes, under another name. */
typedef struct {
    const char *why;
    Entry entry;
    Access access;
} PathUse;

typedef struct {
    const Policy *policy;
    Request request;
    Host host;
    const struct Backend *backend;
    const void *backend_details; /* its own */
    bool fell_back;              /* a stronger one was tried first */
    bool lacks[PROMISE_COUNT];
    Confinement confinement;
    const char *run_id;
    const char *run_dir;    /* node-local and private to the launcher; made by the launch */
    const char *shared_dir; /* in run_dir; the jail sees it at JAIL_RUN_DIR, so sockets for the jail go here */
    const char *home;       /* the user's, without symlinks */
    const char *home_dir;   /* the throw-away home in run_dir, or NULL */
    const char *tmp_dir;    /* scratch space on the host, where the back end can mount none; or NULL */
    const char *cache_dir;  /* the project's private caches, or NULL */
    const char *bus_proxy;  /* xdg-dbus-proxy, if the system bus is offered */
    View view;
    LIST(PathUse) uses;
    Strings command;
    const char *dir;
    Strings env_removed;    /* names */
    Strings env_set;        /* NAME=VALUE, applied after that */
    LIST(Stub) stubs;       /* the PATH farm */
    Strings login_ports;    /* to publish as PUBLISH_PORTS are, but it is no error if the host's port is taken */
    Routes routes;          /* of the key broker */
    Strings brokered_names; /* variables whose values in the user's shell settings would undo its work */
    Strings to_remember;    /* files to make, so that a notice is given only once */
    GuardedList guarded;
    GuardPlan guard;
    Strings unguarded; /* would be guarded, but the jail cannot write them, or a person has granted them */
    Repository repository;
    struct Scan *scan;           /* project_secrets.c's own */
    Strings nested_repositories; /* the work trees that the scan for secrets came across */
    Strings known_dirs;          /* the directories that it came across, */
    size_t listed_dirs;          /* and how many of the first it read to the end */
    ProjectMemory memory;        /* as the launch is to store it */
    Strings writable;            /* the host directories that the jail can write */
    const char *farm_dir;
    const char *note;
    const char *inner_mode; /* the agent's sandbox mode that the jail enforces, and its rules' origin; or NULL */
    NetworkPlan network;
    SlurmPlan slurm;
    bool mail_blocked;
    Strings warnings; /* printed even with --quiet */
} Plan;

/* A request for the launching person's own command line and environment. */
Request request_here(const Strings *command);

/* Prints the warnings, after the banner unless policy is quiet. */
void plan_announce(const Plan *plan, bool with_banner);

/* The promises that it lacks, in words; NULL if none. The caller frees. */
char *plan_weakness(const Plan *plan);

/* What --dry-run shows. */
void plan_describe(const Plan *plan, Buf *out);

/* The value of that limit's key, or 0 if none applies. */
uint64_t plan_limit(const Plan *plan, KeyId key);

/* The command's environment, as env-scrub will make it. */
Strings plan_environment(const Plan *plan);

/*
 * A program for use outside the jail: the first `name` in the system's directories, else on our own PATH, that no jail
 * could have written or linked to. NULL if there is none. The caller frees.
 */
char *plan_find_program(const Plan *plan, const char *name);
bool plan_may_run_outside(const Plan *plan, const char *path);
/* Dies if a link that a jail could have made is on the way. A relative path starts in the current directory. */
void refuse_planted(const View *view, const char *path);
/* The same for the names that chose the project, for those who act on it before there is a Plan. */
void refuse_planted_project(const Policy *policy);

/* For the parts of the plan. */
void plan_warn(Plan *plan, const char *pattern, ...) PRINTF(2, 3);
/* For a notice that is given once. The launch remembers the topic. */
bool plan_is_first_time(Plan *plan, const char *topic);
void plan_set_env(Plan *plan, const char *name, const char *value);
void plan_remove_env(Plan *plan, const char *name);
/* Puts `name` first on PATH, as a link to that helper, which sees the name in argv[0]. */
void plan_add_stub(Plan *plan, const char *name, const char *helper);
/* The lines of share/stubs/HELPER.names; the caller frees. */
Strings stub_names(const char *helper);

/*
 * The parts. They add rules with the view_ functions; the view is settled only after all have run.
 * plan_network sets plan->network, and leaves /etc/resolv.conf working. It owns the "hosts" line of nsswitch.conf:
 * plan_accounts writes that file, with "hosts: files dns" in every mode but open.
 */
void plan_network(Plan *plan);
void plan_slurm(Plan *plan);

/* Lines for --dry-run. */
void network_describe(const Plan *plan, Buf *out);

/* For `explain host`: appends the decision and its origin, and says whether it is allowed. Dies on a bad target. */
bool network_explain(const Plan *plan, const char *target, Buf *out);

/* For sandbox-why, which runs inside: the rules as bytes without secrets, and a decision from those bytes. */
void network_brief(const Plan *plan, Buf *out);
bool network_why(const void *brief, size_t size, const char *target, Buf *out);
