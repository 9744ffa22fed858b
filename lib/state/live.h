/* The runs that are under way on this node. Every result is the caller's to free. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* A file in the run's directory that holds the launcher's process id, a newline and the project. */
#define LAUNCHER_FILE "launcher"

/* The request desk's sockets: the jail's, in the shared directory, and the user's, in the run's directory. */
#define REQUEST_SOCKET_NAME "request"
#define DESK_SOCKET_NAME "desk"

/* Oldest first. */
Strings live_runs(void);
bool run_is_live(const char *id);
/* Returns the launcher's process id, or 0 if the run is not live on this node. `project` may be NULL. */
pid_t run_launcher(const char *id, char **project);
/* The newest run of that project but for `other_than`, which may be NULL. NULL if there is none. */
char *live_run_of(const char *project, const char *other_than);
char *live_run_file(const char *id, const char *name);
