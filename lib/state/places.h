/* Where our files are, outside the jail and inside. */
#pragma once

#include <stdbool.h>

/* The run's shared directory as the jail sees it, read-only. A back end that cannot mount names another in a variable.
 */
#define JAIL_RUN_DIR "/run/agent-sandbox"
#define JAIL_RUN_VARIABLE "SANDBOX_RUN_DIR"
/* The PATH farm as the jail sees it. */
#define JAIL_BIN_DIR JAIL_RUN_DIR "/bin"
/* In it, where the mail stub gives its name for the log. */
#define MAIL_SOCKET_NAME "mail"
#define SYSTEM_BUS "/run/dbus/system_bus_socket"
#define JAIL_MAIL_TEXT JAIL_RUN_DIR "/mail.txt"

/* For programs inside: where a file of that directory is. The caller frees. */
char *jail_file(const char *name);

/* The usual place of this user's node-local directory, whoever owns it now. */
const char *usual_runtime_dir(void);

/* That directory if it is ours and private, made if `create`; else NULL. It holds caches and the runs' sockets. */
const char *runtime_dir(bool create);

/* STATE/projects/NAME-HASH, for what is remembered about a project. Not made here. The caller frees. */
char *project_state_dir(const char *project);

/* NAME-HASH; the caller frees. */
char *project_key(const char *project);

/* STATE/runs/ID, for what outlasts a run. Not made here. The caller frees. */
char *run_state_dir(const char *run_id);

/* In that, where the guard keeps what it has set aside. The caller frees. */
char *aside_dir(const char *run_id);
