/* The private registries that a package manager's settings name, each with its login. Nothing here reads a file. */
#pragma once

#include "base/text.h"

/* One login on one host. */
typedef struct {
    char *host;   /* HOST[:PORT] */
    char *secret; /* a bearer token, or USER:PASSWORD */
    bool is_basic;
    Strings paths;     /* patterns */
    Strings variables; /* those that hold the secret outside */
    /* How the jail gets the stand-in, written {key}: as INSIDE_ENV, as lines for .npmrc or .netrc, as INSIDE_URLS. */
    Strings env, lines, urls;
} Registry;

typedef struct {
    LIST(Registry) list;
    Strings plain_hosts; /* those that have a login but no TLS */
    Strings authorities; /* files, as they are written in the settings */
} Registries;

/* `files` are the texts of .npmrc files. A later one outranks an earlier one, and variables outrank all. */
Registries npm_registries(const Strings *files, const Strings *env);

typedef struct {
    Strings pip_files, uv_files; /* their texts; a later one outranks an earlier one */
    const char *netrc;
    Strings more_urls;
} PythonSettings;
Registries python_registries(const PythonSettings *settings, const Strings *env);

void registries_free(Registries *registries);

/* For the readers: the entry for that login, which from now on also covers all below `path`. */
Registry *registry_for(Registries *registries, const char *host, const char *path, const char *secret, bool is_basic);
