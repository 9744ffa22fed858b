/* Whether an agent is set to reach its model through a cloud, such as Bedrock. AGENT_PROVIDERS says how to tell. */
#pragma once

#include "policy/policy.h"

/* `env` is the caller's. Whether it, or SANDBOX_ENV, switches the active agent to that route's service. */
bool agent_is_switched_to(const Policy *policy, const Agent *agent, const Strings *env, const char *route);

/* Whether the user gives the jail the cloud's real credentials, by passing a variable or granting a directory. */
bool passes_own_credentials(const Policy *policy, const Strings *env, const Credential *credential);

/* The route of an entry. The caller frees. */
char *provider_route(const Entry *entry);
/* WORD=FILE, in an entry of the form ROUTE:WORD=FILE. Otherwise NULL. */
const char *provider_setting(const Entry *entry);
