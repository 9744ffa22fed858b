/* What the launcher is told about the agents' login files, and what it asks of the `login` helper. */
#pragma once

#include "base/wire.h"

enum { LOGIN_FILE_MAX = 1024 * 1024 };

/* For a refresh: the site proxy, and the files of BrokerSettings' two kinds of authorities, a line each. */
#define LOGIN_PROXY_VARIABLE "https_proxy"
#define LOGIN_USUAL_VARIABLE "AGENT_SANDBOX_USUAL_AUTHORITIES"
#define LOGIN_EXTRA_VARIABLE "AGENT_SANDBOX_EXTRA_AUTHORITIES"

/* A login file of an active agent. The jail can write it, unless a route keeps it outside. */
typedef struct {
    const char *agent;
    const char *path;     /* of the real file, without symlinks */
    bool needs_saved_key; /* the agent may not use an exported key until it has saved it */
    const char *route;    /* the rest is empty unless this route keeps the file outside */
    const char *stand_in;
    const char *own_dir; /* the jail has this directory of ours in place of the one around the file */
    bool is_read_only;   /* the jail may not change the real file, so a login that it makes is not saved */
    Strings own_names;   /* patterns of the entries there that are the jail's own */
} LoginFile;

typedef struct {
    LIST(LoginFile) files;
    Strings swaps; /* in pairs: a text in the private copies of agents' settings, and what the jail sees instead */
} Logins;

void logins_put(Buf *out, const Logins *logins);
/* What is read lives as long as the process. */
bool logins_get(const Buf *bytes, Logins *logins);

typedef enum {
    /* The file's name, and its earlier and present texts. The answer: whether it has a stand-in, and the text without.
     */
    LOGIN_UNDO,
    /* The route, stand-in, real file, our directory, a name beside the file for the login that a new one replaces (or
     * empty), whether the file is read-only, and whether the run is starting. The answer: a LoginNews. */
    LOGIN_SYNC,
} LoginRequest;

typedef enum { LOGIN_SHOWN, LOGIN_ABSENT, LOGIN_SAVED, LOGIN_REPLACED, LOGIN_NOT_SAVED, LOGIN_LEFT_INSIDE } LoginNews;
