/* Removes secrets from text that goes to the jail or to a log. */
#pragma once

#include "policy/policy.h"

/* Returns a settings file without its blocked assignments and embedded tokens. The caller frees. */
char *without_secrets(const Policy *policy, const char *text);
/*
 * Like without_secrets, but an assignment to a variable in `kept` is rewritten to preserve the value that the jail was
 * given.
 */
char *without_secrets_keeping(const Policy *policy, const Strings *kept, const char *text);

/* For a file that is known to hold credentials: leaves out comments and stray words, where an old token may lie. */
char *only_settings(const char *text);

/* Applies without_secrets to each word of a command, and also removes the values of the secret variables in `env`. */
Strings command_without_secrets(const Policy *policy, const Strings *command, const Strings *env);
