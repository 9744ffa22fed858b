/* Changing a running jail: the parts that the verbs allow, deny, watch and explain share. */
#pragma once

#include "explain/inside.h"
#include "frontend/basis.h"
#include "net/control.h"
#include "policy/options.h"
#include "request/request.h"

/* The origins of the entries that are added to a run's Policy. */
#define ORIGIN_LIVE "agent-sandbox-ctl allow"
#define ORIGIN_ONCE "agent-sandbox-ctl watch, once"

/* running.c: what a run's launcher, gate and request desk can be asked. */
typedef struct {
    const char *id;
    RunBasis basis;
    Strings env;      /* the variables that the jail was passed */
    Frame namespaces; /* of its draft, if it has one */
} Running;

/* Also takes a lock, until this process ends, so that two grants are never planned from one basis. Dies on failure. */
Running running_open(const char *id);
/* Sends the launcher a LiveVerb with what follows it. Dies if there is no answer. */
Frame ask_launcher(const char *id, uint32_t verb, const Buf *rest);
/* Appends the gate's reply, or the reason for a failure, to `text`. */
bool ask_gate(const char *id, ControlVerb verb, const char *rule, uint64_t number, Buf *text);
/* The oldest request that waits, if there is one. */
bool desk_next(const char *id, AccessRequest *request);
/* For all that wait with this request, if any do. */
void desk_answer(const char *id, const AccessRequest *request, RequestState state);
/* False if the run is of another version. */
bool running_info(const char *id, SandboxInfo *info);
/* Appends to what sandbox-why reads. */
void running_add_info(const char *id, const Buf *update);

/* grants.c */
typedef struct {
    AccessRequest what; /* the subject is as on the command line; a path is absolute */
    bool is_once;       /* a host, until its first connection closes; anything else, not for the run's jobs */
    const char *time;   /* of --for, or NULL */
    uint64_t duration;
    bool is_trial; /* only say what would stand in the way */
} Wish;

/* A status for a jail that would have to be started again. It is never an exit status of ours. */
enum { NEEDS_RELAUNCH = 3 };

/* Grants it, or says why not and logs that. Returns an exit status, or NEEDS_RELAUNCH. */
int grant(Options *options, const char *id, const Wish *wish);
/* Begins the record of a grant that was refused with that message. */
Buf grant_refusal(const Wish *wish, const char *message);

/* Gives the gate a rule, and lets sandbox-why know. */
bool set_live_rule(const char *id, ControlVerb verb, const char *rule, uint64_t duration, Buf *reason);

/* replan.c: for paths and ports. It changes this process's environment and namespaces, and dies on a refusal. */
void replan_and_grant(const char *id, const Wish *wish);

/* relaunch.c: prints the command that starts the run again with that option, and resumes its agent. */
void print_relaunch(const char *id, const AccessRequest *what);

/* always.c: saves it in the user's configuration, or warns. */
void allow_always(const char *project, const AccessRequest *what);
