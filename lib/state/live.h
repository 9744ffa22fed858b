/* The runs that are under way on this node. Every result is the caller's to free. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* In the run's directory: the launcher's id, a newline, and the project. */
#define LAUNCHER_FILE "launcher"

/* Oldest first. */
Strings live_runs(void);
bool run_is_live(const char *id);
/* 0 if it is not running here. `project` may be NULL. */
pid_t run_launcher(const char *id, char **project);
char *live_run_file(const char *id, const char *name);
