/* An environment as a list of NAME=VALUE strings. */
#pragma once

#include "base/text.h"

Strings env_current(void);
/* NULL when it is not set. */
const char *env_get(const Strings *env, const char *name);
/* The value of a variable of our own process, or NULL when it is unset or empty. */
const char *env_nonempty(const char *name);
void env_set(Strings *env, const char *name, const char *value);
void env_put(Strings *env, const char *assignment);
void env_unset(Strings *env, const char *name);
/* The NAME of NAME=VALUE; the caller frees. */
char *env_name(const char *assignment);
bool env_name_valid(const char *name);
/* A shell pattern; one that ends in "/i" ignores case. */
bool env_pattern_matches(const char *pattern, const char *name);

/* Whether the text is NAME=VALUE, with a name that a shell would take. */
bool is_assignment(const char *text);

/* Those of our variables that decide whether messages are coloured, for a helper that prints its own. */
Strings message_environment(void);
