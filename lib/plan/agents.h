/* Shared by the parts of the plan that concern agents, and by the stub that stands for agents on PATH. */
#pragma once

#include "plan/plan.h"
#include "state/places.h"

#define JAIL_TMUX_CONF JAIL_RUN_DIR "/tmux.conf"

/* The command with what its agent's profile, or a nested tmux, needs put in. */
Strings agent_command(const Policy *policy, char *const *command, const Strings *env);

/* Whether `path` lies in the state that the agent shares with the host. A profile's finer rules apply only there. */
bool agent_shares(const Policy *policy, const Agent *agent, const char *path);

/* Shows an active agent's state, and hides an inactive one's. */
void plan_agent_state(Plan *plan, const Agent *agent);

/* One entry of AGENT_PER_PROJECT. */
void plan_per_project(Plan *plan, const Agent *agent, const Entry *entry);

/* AGENT_FILES and the drop-in directory of an active agent. Needs plan->note. */
void plan_agent_files(Plan *plan, const Agent *agent);
