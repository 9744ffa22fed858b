/* Whether a variable may be set inside a jail. Every route that brings one in asks variable_decision. */
#pragma once

#include "policy/policy.h"

typedef struct {
    bool allowed;
    KeyId key;
    const Entry *entry; /* NULL when no rule names it */
} Decision;

typedef enum {
    VARIABLE_EXPORTED, /* in the caller's environment */
    VARIABLE_IN_FILE,  /* in a settings file that is copied in; CLEAR_ENV does not apply */
    VARIABLE_BY_SLURM, /* made for a job by Slurm or by the site's prolog */
    VARIABLE_ASSIGNED, /* by a key or an option */
    VARIABLE_BY_JAIL,  /* handed to a job by the jail that submitted it */
} VariableRoute;

typedef struct {
    const char *name;
    const char *value; /* NULL if it is not known, or makes no difference */
    VariableRoute route;
    KeyId key; /* for VARIABLE_ASSIGNED: the key and the entry that assign it */
    const Entry *entry;
} Variable;

Decision variable_decision(const Policy *policy, Variable variable);

/*
 * Returns NAME=VALUE as it may enter by this route, possibly with a URL's password removed, or NULL if it is refused.
 * The caller frees.
 */
char *variable_admitted(const Policy *policy, const char *assignment, VariableRoute route);

/* Whether it was refused for its value and not for its name. */
bool decision_is_by_value(Decision decision);
/* Whether an admin's rule refused it, so that no option can pass it. */
bool decision_is_admins(Decision decision);

/* The decision for a variable that the caller has exported in `env`, or might export. */
Decision exported_decision(const Policy *policy, const Strings *env, const char *name);
/*
 * Returns the variable's value, or NULL if it is empty or the admin blocks it. A blocked value must not be used on a
 * jail's behalf either.
 */
const char *usable_value(const Policy *policy, const Strings *env, const char *name);

/*
 * Turns NAME:=TEXT into NAME=TEXT, taking each ${VARIABLE} from `env`. NAME=VALUE is returned unchanged. The caller
 * frees.
 */
char *variable_filled_in(const Policy *policy, const Strings *env, const char *assignment);
/* Applies variable_filled_in to every entry of SANDBOX_ENV. */
Strings sandbox_env_filled_in(const Policy *policy, const Strings *env);
