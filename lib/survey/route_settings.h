/*
 * A credential with SOURCE_SETTINGS takes its hosts and keys from another program's settings. It stands for any number
 * of ordinary credentials of the same name, which the rest of the launch treats as if a person had written them.
 */
#pragma once

#include "survey/steps.h"

typedef struct {
    Credential *credential;
    const char *key; /* NULL if the credential's own sources are to give it */
} Derived;

typedef struct {
    Survey *survey;
    const Policy *policy;
    const Credential *credential;
    Strings env; /* the caller's variables that the admin does not block, and those of SANDBOX_ENV */
    LIST(Derived) routes;
    const char *advice; /* how to get a key, if there are no routes */
} Derivation;

Derivation derive_routes(Survey *survey, const Policy *policy, const Credential *credential);
/* The active agent that is switched to the credential's cloud, and so gets the route without its being named; or NULL.
 */
const Agent *agent_switched_to(const Survey *survey, const Policy *policy, const Credential *credential);
/* Makes the paths of INSIDE_LINES absolute, and looks them up. Dies on one where we may not put a file. */
const Credential *with_line_paths(const Survey *survey, const Policy *policy, const Credential *credential);

/* The rest is for the readers. */
void derive_npm(Derivation *self);
void derive_pip(Derivation *self);
void derive_gh(Derivation *self);
void derive_huggingface(Derivation *self);
void derive_aws(Derivation *self);
void derive_google(Derivation *self);

/* Adds a route that starts as a copy of the credential. The result is valid until the next call. */
Derived *add_derived(Derivation *self, const char *key);
void add_value(Derived *route, KeyId key, const char *pattern, ...) PRINTF(3, 4);
void add_values(Derived *route, KeyId key, const Strings *texts);
void clear_values(Derived *route, KeyId key);
/* Whether a person has changed what we ship for that key. */
bool is_customised(const Derivation *self, KeyId key);
/* Repeats each value that has the mark once for each of `words`, with that word in its place. */
void fill_in(Derived *route, KeyId key, const char *mark, const Strings *words);
/* Drops SOURCE_COMMAND, and returns false, if its program is not installed. */
bool keep_command_if_found(const Derivation *self, Derived *route);

/* NULL if it is not set, or empty. */
const char *setting_variable(const Derivation *self, const char *name);
/* An absolute path, from a text with "~" and variables. NULL if a variable is not set. */
char *settings_path(const Derivation *self, const char *text);
/* False, with a warning, if a jail could have written the path. */
bool is_users_own(Derivation *self, const char *path);
/* The text of the file that `text` names. NULL if there is none, or it is not the user's own. */
char *settings_text(Derivation *self, const char *text);
void warn_of_route(Derivation *self, const char *pattern, ...) PRINTF(2, 3);
