/* Some keys of a Policy, for a helper or for the jail. The rest, which may hold secrets, stay in the front end. */
#pragma once

#include "base/wire.h"
#include "policy/policy.h"

/* The keys that variable_decision needs for a variable that is exported. */
#define VARIABLE_RULE_KEYS                                                                                             \
    KEY_BLOCKED_ENV_VARS, KEY_BLOCKED_ENV_PATTERNS, KEY_ALLOWED_ENV_VARS, KEY_CLEAR_ENV, KEY_BASIC_ENV_VARS,           \
        KEY_SHARE_AGENT_LOGINS, KEY_AGENT_ENV, KEY_AGENT_KEYS

/*
 * Writes the project, the homes, the agents' names and the values of the `wanted` keys. Origins keep only their layer.
 */
void policy_put_subset(Buf *out, const Policy *policy, const KeyId *wanted, size_t count);
/* The result lives as long as the process. */
Policy *policy_get_subset(Reader *in);
