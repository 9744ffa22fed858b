/* What a caller wants run, beside the Policy. */
#pragma once

#include "base/helper.h"
#include "config/reader.h"

#define HAS_BASE_URL " url"

/* What a Slurm job adds. */
typedef struct {
    const char *session; /* the run that a person started, which its jobs inherit */
    const char *jail;    /* as in the JobSpec */
    bool is_held;        /* by the holder step */
    const char *hosts;   /* /etc/hosts for a job of several nodes that gets the fabric; else NULL */
    const char *address; /* its own on the fabric, if it can have that */
    bool spans_nodes;    /* it gets the fabric, and has several nodes */
    Strings own_env;     /* see request_own_env */

    const struct JobRun *identity; /* for the log; see state/job_index.h */
    const char *program;           /* for the log: the job's script or program, without arguments */

    Strings
        routes; /* NAME=STAND_IN for each of the submitter's key sources; the stand-in is empty if it was not served */
} JobContext;

/* All of it is data for the inside of the jail, and may be hostile unless `env_is_ours`. */
typedef struct {
    Strings command;    /* empty for COMMAND, else the user's shell */
    Strings invocation; /* the words before the command on a person's command line; else empty */
    const char *dir; /* where it starts; NULL for the current directory if that is in the project, else the project */
    Strings env;     /* before scrubbing */
    Entries inside_env;     /* NAME=VALUE, set last, so that nothing outside goes by them */
    const char *env_file;   /* where those are from, or NULL */
    bool env_is_ours;       /* it is the launching person's own, so toolchains may be followed from it */
    Strings toolchain_env;  /* if not, a trusted environment to follow them from; may be empty */
    const char *tmp_dir;    /* a host directory to show as /tmp, or NULL for one in memory */
    bool relay_no_signals;  /* the caller passes signals on by itself; the launcher ignores them */
    const char *run_id;     /* NULL for a new one */
    const char *draft_tree; /* where writes to the project go, if a draft has been mounted on it */
    int status_fd;          /* if not 0, the run is ended when its other end closes */
    const JobContext *job;  /* NULL in a person's launch. Slurm sets a job's limits */
    bool only_looking;      /* for --dry-run and explain: not even a cache is written */
    const char *device;     /* a path that `explain device` will ask about, or NULL */
    Helper inspect, scrub;  /* the Survey's helpers, if the caller has started them early; it takes them over */
} Request;

/* A request for the launching person's own command line and environment. */
Request request_here(const Strings *command);

/* The environment from which paths may be followed: the person's own, also in a job. */
const Strings *request_trusted_env(const Request *request);
/*
 * The variables from which the routes, git's remotes and signing take their keys and settings. A job has its
 * submitter's, with only those secrets that are needed. Nothing of them may enter the jail.
 */
const Strings *request_own_env(const Request *request);
/* Whether keys are looked for: in a person's launch and in a job, but not when a running jail is planned again. */
bool request_has_keys(const Request *request);
