/*
 * The URLs of git remotes, and the patterns of GIT_REMOTES and GIT_PUSH. A URL from a jail is never passed on: it is
 * parsed into a Remote, whose parts hold only harmless characters, and commands and requests are built from those.
 */
#pragma once

#include "net/address.h"

typedef enum { SCHEME_SSH, SCHEME_HTTPS, SCHEME_HTTP } Scheme;

enum { REMOTE_USER_SIZE = 128, REMOTE_PATH_SIZE = 512 };

typedef struct {
    Scheme scheme;
    char user[REMOTE_USER_SIZE]; /* empty if the URL names none */
    char host[HOST_NAME_SIZE];   /* without brackets; for ssh it may be an alias */
    uint16_t port;               /* 0 if the URL names none, or HTTP's usual one */
    char path[REMOTE_PATH_SIZE]; /* for ssh it is relative to the account's home, unless it starts with / or ~ */
} Remote;

/* [USER@]HOST:PATH, ssh://, https:// or http://. The error never quotes the text, which may hold a password. */
bool remote_parse(const char *text, Remote *remote, Error *error);
/* The same, but the host and the path may hold "*". */
bool remote_pattern_parse(const char *text, Remote *pattern, Error *error);
/* From what git gives ssh: [USER@]HOST, a port or 0, and the path. */
bool remote_of_ssh(const char *login, uint16_t port, const char *path, Remote *remote, Error *error);

/* A URL that parses to the same Remote. The caller frees both results. */
char *remote_text(const Remote *remote);
/* The same without an HTTP user, which no pattern goes by. */
char *remote_location(const Remote *remote);
/* Takes USER[:PASSWORD]@ out of an HTTP URL, and gives it without the "@". NULL if there is none. The caller frees. */
char *url_take_login(char *url);

/* `remote` may be a pattern too. It is then covered only if all that it matches is. */
bool remote_is_covered(const char *pattern, const Remote *remote);
bool remote_pattern_within(const char *pattern, const char *wider);

/* A pattern of GIT_PUSH names branches, unless it starts with "refs/". */
bool branch_pattern_valid(const char *text, Error *error);
bool branch_pattern_within(const char *pattern, const char *wider);
/* A full name, such as refs/heads/main, that git would take. */
bool ref_name_valid(const char *name);
bool ref_is_covered(const Strings *patterns, const char *name);
/* The shortest pattern for that full name. It points into the name. */
const char *ref_as_pattern(const char *name);
