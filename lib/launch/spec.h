/*
 * The launch spec: everything that the launcher is told. The front end takes it from the Plan, with every decision
 * made. The launcher reads no Policy and no Survey, and has only those of the user's variables that the jail or a
 * helper is to get.
 * A member that is a pointer must be listed in spec.c.
 */
#pragma once

#include "plan/plan.h"

typedef enum { LIMIT_MEMORY, LIMIT_CPU, LIMIT_PROCESSES, LIMIT_DISK, LIMIT_TIME, LIMIT_COUNT } LimitId;

typedef struct {
    uint64_t most;           /* 0 if there is no limit */
    const char *key, *value; /* as configured, for messages */
} Limit;

/* What one of the launcher's services is started with. */
typedef struct {
    bool is_wanted;
    Buf settings;
    Strings env;
} ServiceSpec;

typedef struct {
    NetworkMeans means;
    ServiceSpec gate, key_broker; /* the gate's settings lack their end: see gate_settings_end */
    bool is_filtered, is_locked, redirects;
    bool awaits_jobs;    /* it will join the fabric at its first Slurm command */
    bool intercepts;     /* the key broker ends TLS for some hosts */
    Listeners listeners; /* these four are the NetworkPlan's and the Plan's */
    Ports closed;
    PortPairs published, login_ports;
    JobServers job_servers;
    const char *roster; /* where their jobs are listed */
} NetworkSpec;

typedef struct {
    bool is_wanted, is_required;
    bool to_syslog, requires_syslog;
    bool records_stubs;
    uint64_t retain_days;
    Buf start;                /* the fields of the first record, as JSON */
    Strings overruled;        /* those of each `overruled` record */
    const char *agent;        /* or NULL */
    const struct JobRun *job; /* NULL outside a job. A job's spec is never encoded */
} LogSpec;

/* A draft that the front end has mounted on the project. */
typedef struct {
    const char *dir; /* NULL if there is none */
    int real, lock;  /* descriptors: of the real project, and the one that holds the draft's lock */
    pid_t helper;    /* the `draft` helper, which undoes its work unless it is told to keep it, */
    int socket;      /* through this */
} DraftSpec;

/* The command line that resumes the agent, as two texts for a shell. Both are NULL if there is none. */
typedef struct {
    const char *start; /* our name and options, but for --draft */
    const char *command;
} ResumeSpec;

/* The project's secrets, which the launcher follows while the jail runs. */
typedef struct {
    const char *top; /* the work tree, or else the project */
    Buf found;       /* the Survey's ScanReport */
    Buf subject;     /* for further requests to `inspect`: see put_scan_subject */
    Strings tracked; /* as in the project's memory */
    bool is_draft;
} SecretsSpec;

typedef struct {
    const char *run_id, *project, *user_name;
    const char *home, *home_dir; /* as in the Survey's Places */
    char process_name[16];       /* the front end's */
    int status_fd;               /* 0 without one */
    int tasks_fd;                /* in a job, the socket that lib/launch/tasks.c describes; 0 without one */
    bool is_quiet, relay_no_signals;

    /* The jail. */
    const Backend *backend;
    View view; /* of `rules`, only the new directories and files; of a Rule's texts, only `source`; no `overruled` */
    JailShape shape; /* launch() sets its `view` and `host` */
    Host host;
    Translation translation; /* only the profile, checks and grants */
    Confinement confinement;
    Command command;
    const char *dir;
    Strings passed_env, own_env; /* the second is applied last */

    /* What the run's directory and the PATH farm get. */
    Buf sandbox_info, terms;
    const char *note, *farm_dir;
    Stubs stubs;

    /* The project's lasting directories. */
    const char *cache_dir;
    Strings idle_kept; /* in pairs: a place in the temporary home, and where what the run leaves there is kept */

    /* The features around the jail. */
    NetworkSpec network;
    ServiceSpec chaperon;
    ServiceSpec signer;
    ServiceSpec user_lookup;
    ServiceSpec git_relay; /* has its `env` even if it is not wanted, for a live grant */
    Buf basis;             /* a RunBasis, for live grants; empty in a job, which takes none */
    SecretsSpec secrets;
    Strings writable; /* the host directories in which the jail could leave pointers */
    GuardPlan guard;
    Buf logins; /* see logins_put */
    GitPlan git;
    LogSpec log;
    DraftSpec draft;
    ResumeSpec resume;
    Limit limits[LIMIT_COUNT];
    Strings scratch_dirs;           /* on the host; they count toward the disk limit */
    const char *bus_proxy, *busctl; /* programs, or NULL */
} LaunchSpec;

/* The launcher's environment names the descriptor of its spec with this. */
#define LAUNCH_SPEC_VARIABLE "AGENT_SANDBOX_SPEC_FD"

/* Does not change `spec`. */
void launch_spec_encode(LaunchSpec *spec, Buf *out);
/* False if the bytes are from another version. What is read lives as long as the process. */
bool launch_spec_decode(const Buf *bytes, LaunchSpec *spec);

/* Lets the descriptors that it names survive an exec, or not. False with errno. */
bool launch_spec_share_descriptors(const LaunchSpec *spec, bool share);
