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
    VARIABLE_IN_FILE,  /* in a settings file that is copied in, which CLEAR_ENV is not about */
    VARIABLE_BY_SLURM, /* made for a job by Slurm or by the site's prolog */
    VARIABLE_ASSIGNED, /* by a key or an option */
    VARIABLE_BY_JAIL,  /* handed to a job by the jail that submitted it */
} VariableRoute;

typedef struct {
    const char *name;
    const char *value; /* NULL if it is not known, or makes no difference */
    VariableRoute route;
    KeyId key; /* of an assigned one: the key and the entry that assign it */
    const Entry *entry;
} Variable;

Decision variable_decision(const Policy *policy, Variable variable);

/* NAME=VALUE as it may come in by that route, which can be without a URL's password; or NULL. The caller frees. */
char *variable_admitted(const Policy *policy, const char *assignment, VariableRoute route);

/* Whether it was refused for its value and not for its name. */
bool decision_is_by_value(Decision decision);
/* Whether an admin's rule refused it, so that no option can pass it. */
bool decision_is_admins(Decision decision);

/* The decision for a variable that the caller has exported in `env`, or might export. */
Decision exported_decision(const Policy *policy, const Strings *env, const char *name);
/* Its value, or NULL if it is empty. Also NULL if the admin blocks it, as it must then not be used for a jail either.
 */
const char *usable_value(const Policy *policy, const Strings *env, const char *name);

/* NAME:=TEXT as NAME=TEXT, with each ${VARIABLE} taken from `env`. NAME=VALUE is only copied. The caller frees. */
char *variable_filled_in(const Policy *policy, const Strings *env, const char *assignment);
/* All of SANDBOX_ENV in that way. */
Strings sandbox_env_filled_in(const Policy *policy, const Strings *env);
