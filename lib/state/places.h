/* Where our files are, outside the jail and inside. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/text.h"

/* The run's shared directory as the jail sees it, read-only. If the back end cannot mount it, a variable names it. */
#define JAIL_RUN_DIR "/run/agent-sandbox"
#define JAIL_RUN_VARIABLE "SANDBOX_RUN_DIR"
/* The directory of commands that we add to PATH, as the jail sees it. */
#define JAIL_BIN_DIR JAIL_RUN_DIR "/bin"
/* The socket in JAIL_RUN_DIR to which the mail stub reports its name for the log. */
#define MAIL_SOCKET_NAME "mail"
/* Where the jail sees the guard's private copies, besides at the paths that they stand in for. */
#define JAIL_COPIES_DIR JAIL_RUN_DIR "/" COPIES_NAME
#define COPIES_NAME "copies"
#define JAIL_TMUX_CONF JAIL_RUN_DIR "/tmux.conf"
/* Where our slurm.conf is mounted if it cannot be mounted at the usual path. */
#define JAIL_SLURM_DIR "/run/agent-sandbox-slurm"
/* Where the jail sees each tool's {kept} directory. */
#define JAIL_TOOLS_DIR "/run/agent-sandbox-tools"
#define SYSTEM_BUS "/run/dbus/system_bus_socket"
/* Where the C library looks for nscd, and the places in JAIL_RUN_DIR where the helper user-lookup answers instead. */
#define NSCD_DIR "/var/run/nscd"
#define NSCD_SOCKET NSCD_DIR "/socket"
#define USER_LOOKUP_DIR_NAME "nscd"
#define USER_LOOKUP_SOCKET_NAME USER_LOOKUP_DIR_NAME "/socket"
#define JAIL_MAIL_TEXT JAIL_RUN_DIR "/mail.txt"

/* In a state that has moved twice: links to its earlier places. Queued jobs name them, so they stay hidden. */
#define STATE_EARLIER_NAME "earlier-v1"
/* Marks the state directory of `doctor` or `verify`, which STATE_DIR does not move. */
#define STATE_TRIAL_NAME "trial"

/* Replaces JAIL_RUN_DIR with `run_dir` in a text of ours, such as a line of a profile. The caller frees. */
char *with_run_dir(const char *text, const char *run_dir);

/* For programs in the jail: the path of a file in the run's shared directory. The caller frees. */
char *jail_file(const char *name);

/* The usual XDG_RUNTIME_DIR, of which the jail has a private one. The caller frees. */
char *session_dir(uid_t uid);

/* STATE/projects/NAME-HASH, for what is remembered about a project. Not made here. The caller frees. */
char *project_state_dir(const char *project);

/* The variables with which a program of ours finds STATE without the user database, and colours its messages. */
Strings state_environment(void);

/* NAME-HASH; the caller frees. */
char *project_key(const char *project);

/* Where the project's private caches are. `chosen_dir` is CACHE_DIR, or NULL. The caller frees. */
char *project_cache_dir(const char *chosen_dir, const char *project);

/* STATE/told, with an empty file for each notice that is given only once. The caller frees. */
char *told_dir(void);

/* STATE/runs/ID, for what outlasts a run. Not made here. The caller frees. */
char *run_state_dir(const char *run_id);
/* The run's log, in that directory. The caller frees. */
char *run_log_path(const char *run_id);
/* STATE/jobs-v1; see job_index.h. The caller frees. */
char *job_index_dir(void);
/* The key of that project or, if it is NULL, each name in `dir`. */
Strings project_keys_in(const char *dir, const char *project);
