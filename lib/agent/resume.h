/* The command line that takes up an agent's latest session. */
#pragma once

#include "policy/policy.h"

/*
 * `command` with its agent's AGENT_RESUME, and with the user's options but not the first prompt. Empty if the command
 * is not an agent's interactive session, or if the session cannot be resumed. The caller frees.
 */
Strings agent_resume_command(const Policy *policy, const Strings *command);

/* Whether those arguments, which end with NULL, start an interactive session. */
bool agent_is_interactive(const Agent *agent, char *const *arguments);
