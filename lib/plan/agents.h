/* Shared by the plan and the stub that stands for agents on PATH. */
#pragma once

#include "policy/policy.h"

/* The command with the profile's arguments put in. */
Strings agent_command(const Policy *policy, const Agent *agent, char *const *command);
