/* What a Plan knows of the back end that is to carry it out. */
#pragma once

#include "plan/plan.h"

typedef struct BackendStart BackendStart;

typedef struct Backend {
    const char *name;
    FactId works;
    FactId isolates; /* whether it can make an empty network namespace; FACT_COUNT for never */
    PidSpace pids;
    /*
     * It can show or hide a host path, but put nothing else there: see backend/in_place.h. Nor does it run in a user
     * namespace of ours, which the filtered network, nested sandboxes and putting masks back all need.
     */
    bool in_place;
    void (*settle)(Plan *plan); /* settles the view, so that it tells what the jail will really get */
    /* The run's directory has been made. May be called again after a failed start. */
    void (*start)(BackendStart *start);
    void (*prepare)(const Plan *plan); /* in the child that becomes the chain; may be NULL */
    /* What to do about a failed start, from what it printed. */
    const char *(*mend)(const char *output);
} Backend;
/* A rule that cannot be carried out, and what the jail gets instead. Dies if it is an admin's block; else warns. */
void backend_cannot(Plan *plan, const Rule *rule, const char *outcome);
/* A promise that this jail lacks. If `key` asks for it, an admin's value stops the launch and a user's is warned of. */
void backend_lacks(Plan *plan, PromiseId promise);
void backend_cannot_set(Plan *plan, KeyId key, PromiseId promise);
