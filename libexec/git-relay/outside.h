/*
 * The monitor's work: running the user's git and ssh. They start in "/", so no repository's configuration applies, and
 * only if no jail could have written the user's own. Each request has a process of its own, so little is freed.
 */
#pragma once

#include "monitor.h"
#include "paths/map.h"
#include "settings.h"

typedef struct {
    const RelaySettings *settings;
    PathMap paths;
    const char *home;
    Strings env;    /* its PATH has no directory that a jail could write */
    Strings config; /* the user's and the system's git settings, each as KEY, a newline and VALUE */
} Outside;

/* outside.c */
/* Fills in all but `settings`. */
bool outside_prepare(Outside *outside, Problem *problem);
/* Whether no jail could have written that file. "~" is expanded, and a relative path starts in `dir`. */
bool file_is_users(const Outside *outside, const char *dir, const char *path, Problem *problem);
/* The same for the programs and files that a shell command names. */
bool command_is_users(const Outside *outside, const char *command, Problem *problem);
char *full_path(const Outside *outside, const char *dir, const char *path);
char *outside_program(const Outside *outside, const char *name, Problem *problem);
/* Gives its wait status, or -1. `input` and `errors` may be NULL. */
int outside_run(const Outside *outside, const Strings *argv, const char *input, Buf *output, Buf *errors);

/* git_config.c */
bool git_config_read(Outside *outside, Problem *problem);
/* The last value, or NULL. */
const char *git_config_get(const Outside *outside, const char *key);
bool is_named(const RelaySettings *settings, const Remote *remote);
/* Whether a pattern covers it once the user's url.*.insteadOf has rewritten that, as git inside did with the URL. */
bool is_named_by_alias(const Outside *outside, const Remote *remote);
bool http_settings(const Outside *outside, const Remote *remote, bool with_login, Strings *values, Problem *problem);

/* ssh.c */
typedef struct {
    pid_t pid;
    int fds[3]; /* our ends of its input, output and errors */
} SshProcess;

bool ssh_start(const Outside *outside, const Remote *remote, Ask ask, SshProcess *ssh, Problem *problem);
bool ssh_authenticate(const Outside *outside, const Remote *remote, bool uploads, Strings *values, Problem *problem);
