/* Where our files are, outside the jail and inside. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The run's shared directory as the jail sees it, read-only. If the back end cannot mount it, a variable names it. */
#define JAIL_RUN_DIR "/run/agent-sandbox"
#define JAIL_RUN_VARIABLE "SANDBOX_RUN_DIR"
/* The PATH farm as the jail sees it. */
#define JAIL_BIN_DIR JAIL_RUN_DIR "/bin"
/* In it, where the mail stub gives its name for the log. */
#define MAIL_SOCKET_NAME "mail"
#define JAIL_TMUX_CONF JAIL_RUN_DIR "/tmux.conf"
/* Where our slurm.conf shows if it cannot stand in the usual place. */
#define JAIL_SLURM_DIR "/run/agent-sandbox-slurm"
#define SYSTEM_BUS "/run/dbus/system_bus_socket"
#define JAIL_MAIL_TEXT JAIL_RUN_DIR "/mail.txt"

/* One of our own texts, such as a line of a profile, with `run_dir` in place of JAIL_RUN_DIR. The caller frees. */
char *with_run_dir(const char *text, const char *run_dir);

/* For programs inside: where a file of that directory is. The caller frees. */
char *jail_file(const char *name);

/* The usual XDG_RUNTIME_DIR, of which the jail has a private one. The caller frees. */
char *session_dir(uid_t uid);

/* The usual place of this user's node-local directory, whoever owns it now. */
const char *usual_runtime_dir(void);

/* That directory if it is ours and private, made if `create`; else NULL. It holds caches and the runs' sockets. */
const char *runtime_dir(bool create);

/* STATE/projects/NAME-HASH, for what is remembered about a project. Not made here. The caller frees. */
char *project_state_dir(const char *project);

/* NAME-HASH; the caller frees. */
char *project_key(const char *project);

/* Where the project's private caches are. `chosen_dir` is CACHE_DIR, or NULL. The caller frees. */
char *project_cache_dir(const char *chosen_dir, const char *project);

/* STATE/told, with an empty file for each notice that is given only once. The caller frees. */
char *told_dir(void);

/* STATE/runs/ID, for what outlasts a run. Not made here. The caller frees. */
char *run_state_dir(const char *run_id);

/* In that, where the guard keeps what it has set aside. The caller frees. */
char *aside_dir(const char *run_id);
