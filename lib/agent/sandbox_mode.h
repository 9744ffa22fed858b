/* Reads the mode of an agent's own sandbox. It parses files that a jail can write, so the launcher never calls it. */
#pragma once

#include "agent/sandbox_rules.h"

/* What the agent's own sandbox would forbid. `command` starts with the agent, and `files` are inner_sandbox_files. */
InnerSandbox inner_sandbox_wanted(const Policy *policy, const Agent *agent, const Strings *command,
                                  const Strings *files);
