/* Taking secrets out of text that the jail or a log is to see. */
#pragma once

#include "policy/policy.h"

/* A settings file less its blocked assignments and embedded tokens; the caller frees. */
char *without_secrets(const Policy *policy, const char *text);
/* The same, and where it sets one of those variables, that keeps the value which the jail was given. */
char *without_secrets_keeping(const Policy *policy, const Strings *kept, const char *text);

/* The command, likewise, and with no value of a secret variable of `env` in it. */
Strings command_without_secrets(const Policy *policy, const Strings *command, const Strings *env);
