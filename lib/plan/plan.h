/*
 * The Plan: what a Policy means on the host that a Survey describes. Making one is a pure function of those two. It
 * reads and prints nothing, and what cannot be planned dies with the cause and the fix. It lives as long as the
 * process.
 */
#pragma once

#include "agent/profile.h"
#include "credential/login.h"
#include "credential/settings.h"
#include "guard/guard.h"
#include "net/fabric.h"
#include "net/settings.h"
#include "policy/variable_rules.h"
#include "remote/settings.h"
#include "seccomp/jail_filter.h"
#include "survey/survey.h"

typedef struct {
    NetworkMode asked, mode;
    NetworkMeans means;
    bool has_fabric;   /* it joins its session's other jails: a job at once, any other at its first Slurm command */
    bool has_gate;     /* the rest is set only then, but for gate.read_only, and `closed` with its rules */
    GateSettings gate; /* its listeners are those to make in the jail; any for IPv6 may prove impossible */
    bool redirects;    /* nftables catches every TCP port */
    Ports closed;      /* no rule could let these out, so the kernel refuses them at connect */
    PortPairs published;
    JobServers job_servers; /* published too */
} NetworkPlan;

/* The command's variables. */
typedef struct {
    const Strings *given; /* the caller's, before scrubbing */
    Strings passed;       /* those that go in as they are */
    Strings removed;      /* the names of the others */
    Strings set;          /* NAME=VALUE, applied last */
} Environment;

/* A name on the jail's PATH that leads to one of our helpers, which sees the name in argv[0]. */
typedef struct {
    const char *name, *helper;
} Stub;
typedef LIST(Stub) Stubs;

/* What the jail is given beside the host's files. */
typedef struct {
    bool blocks_mail, offers_slurm;
    Stubs stubs;
    const char *farm_dir; /* on the host: the links for those stubs */
    const char *note;     /* tells an agent where it is */
} Extras;

typedef enum {
    SIGNING_INSIDE,  /* git signs as it is set to, with whatever key the jail has */
    SIGNING_OFF,     /* git is set to sign by default, but has no key, so it is told not to */
    SIGNING_OUTSIDE, /* GIT_SIGN */
} Signing;

/* What the launcher needs to write git's settings, and to protect worktrees that are made during the run. */
typedef struct {
    const char *run_dir;                    /* as the jail sees it */
    const char *top, *git_dir, *common_dir; /* NULL without a repository */
    /* The content of core.excludesFile and core.attributesFile, which ours replace. NULL if it is not known. */
    const char *users_ignore, *users_attributes;
    const char *signing_settings; /* in git's syntax */
} GitPlan;

typedef struct {
    bool is_offered;
    RelaySettings settings; /* set only then */
    Strings env;
} GitRelayPlan;

/* What `enter` must add to the back end's work, as in the JailSpec. */
typedef struct {
    FilterShape filter;
    uint32_t handled, scopes;
    Grants grants;
    const char *nscd_socket;
} Confinement;

/* What the user is to be told. It is the only thing that every phase may add to, and no phase decides by it. */
typedef struct {
    Strings warnings; /* printed even with --quiet */
    Strings topics;   /* of the notices that are given only once, for the launch to remember */
    bool lacks[PROMISE_COUNT];
    OverruledList overruled; /* for the log, besides those of the Policy and the View */
} Notices;

/* Each member is the result of one phase. See phases.c. */
typedef struct {
    const Survey *survey;
    const Policy *policy;   /* as it is enforced, which can be stricter than it was asked for */
    const char *inner_mode; /* the agent's sandbox mode that made it so, which is its rules' origin too; or NULL */
    NetworkPlan network;
    Environment env;
    PortPairs login_ports; /* to publish, if the host's port is free */
    BrokerSettings broker;
    GitRelayPlan git_relay;
    Command command;
    Extras extras;
    View view;
    JailShape shape;
    Translation translation;
    GuardPlan guard;
    Logins logins;
    GitPlan git;
    Signing signing;
    SignerSettings signer; /* only with SIGNING_OUTSIDE */
    Confinement confinement;
    Notices notices;
} Plan;

const Plan *plan_make(const Policy *asked, const Survey *survey);

/* The value of that limit's key, or 0 if none applies. */
uint64_t plan_limit(const Plan *plan, KeyId key);
/* Whether this is a job's jail, and its tasks can join its namespaces. */
bool is_joined_by_tasks(const Survey *survey);

/* The value that the command will see, or NULL. */
const char *environment_get(const Environment *env, const char *name);
/* All of them. The caller frees. */
Strings environment_list(const Environment *env);

/* Whether that device node is passed through. It must be one that the Survey found, or was asked about. */
Decision device_decision(const Policy *policy, const Survey *survey, NetworkMode network, const char *path);

/* Which of an inner sandbox's limits this policy enforces, whoever asked for them. */
unsigned limits_given(const Policy *policy, const Survey *survey);

const char *network_mode_name(NetworkMode mode);

/* The promises that it lacks, in words; NULL if none. The caller frees. */
char *plan_weakness(const Plan *plan);
