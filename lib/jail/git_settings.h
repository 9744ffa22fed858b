/* Settings for git inside the jail. The launcher writes them to the run's shared directory, and a variable names them.
 */
#pragma once

#include <stdbool.h>

/* Unlike GIT_CONFIG_KEY_n, this name survives agents that remove variables with KEY in them. */
#define GIT_PARAMETERS "GIT_CONFIG_PARAMETERS"
#define GIT_SETTINGS_NAME "git.conf"
/* Makes a git that was not started through the stub ignore the masks. It exists once there is one. */
#define GIT_IGNORING_NAME "git-ignoring.conf"
/* The worktrees that the jail has made in its private directories, one a line. */
#define GIT_OWN_WORKTREES_NAME "git-worktrees"
/* When each masked secret last changed: its path, and then "SECONDS:NANOSECONDS". Each ends with a NUL. */
#define GIT_MASK_TIMES_NAME "git-mask-times"

/* With these first arguments the stub is a clean filter, or a file system monitor. */
#define GIT_FILTER_OPTION "--agent-sandbox-filter"
#define GIT_MONITOR_OPTION "--agent-sandbox-monitor"

/* The caller frees each result. These three give a value for GIT_PARAMETERS; a part may be NULL. */
char *git_parameter(const char *key, const char *value);
char *git_parameters_join(const char *first, const char *second);
char *git_includes(const char *run_dir, bool with_ignoring);

/* A pattern for an ignore or attributes file that matches that path. White space becomes "?". */
char *git_pattern(const char *path);
