/* What an agent's profile means, for the Survey, the Plan and the stub on PATH. No agent is named in code. */
#pragma once

#include "policy/policy.h"

/* Whether `path` lies in a directory of AGENT_STATE. */
bool agent_state_holds(const Agent *agent, const char *path);
/* The same, if the agent shares that state with the host. A profile's finer rules apply only there. */
bool agent_shares(const Policy *policy, const Agent *agent, const char *path);
/* AGENT_STATE and AGENT_STATE_FILES together. The caller frees the items. */
Entries agent_state_paths(const Agent *agent);

/* For each entry of AGENT_SANDBOX, its file with ~ and variables expanded, or an empty text. */
Strings inner_sandbox_files(const Policy *policy, const Agent *agent);

/* The NAME of an entry NAME=LINE of AGENT_FILES. Dies if it could leave its directory. The caller frees. */
char *agent_file_name(const Entry *line);

/* An agent that has logged out may leave "{}" in its login file. */
#define LOGIN_SIZE_MIN ((off_t)sizeof "{}\n")

/* The login file of an active agent that a route in CREDENTIALS keeps outside the jail, or NULL. */
const Entry *agent_kept_login(const Policy *policy, const Agent *agent);
/* The names or patterns that AGENT_LOGIN_LAYOUT gives that kind. The caller frees. */
Strings agent_layout(const Agent *agent, const char *kind);
bool agent_lays_out(const Agent *agent, const char *kind, const char *name);

typedef struct {
    Strings words;
    size_t added; /* that many words after the first are ours; all others are the user's */
} Command;

/* The command with what its agent's profile, or a nested tmux, needs put in. `run_dir` is as the jail sees it. */
Command agent_command(const Policy *policy, char *const *words, const Strings *env, const char *run_dir,
                      bool has_login);
