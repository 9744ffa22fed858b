/* What git-transport, in the jail, says to the git relay. Each connection starts with a RelayCall in one frame. */
#pragma once

#include "base/wire.h"
#include "remote/url.h"

/* In the run's shared directory. It exists only if the run has GIT_REMOTES. */
#define RELAY_SOCKET_NAME "git-relay"
/* The header in which each HTTP request repeats its connection's token. */
#define RELAY_TOKEN_HEADER "X-Sandbox-Git"
/* In the directory that stands for git's exec path: a link to the real one. */
#define REAL_EXEC_PATH_NAME ".real"

enum { RELAY_FORMAT = 1, RELAY_CALL_MAX = 4096, RELAY_CHUNK = 64 * 1024, RELAY_ANSWER_MAX = 16 * 1024 * 1024 };

typedef enum {
    CALL_COVERS,  /* answered by a number: whether GIT_REMOTES covers the URL */
    CALL_REFUSED, /* for the log: git has failed on this URL, which is not covered */
    CALL_FETCH,   /* git-upload-pack over ssh. Raw bytes follow, and are answered by frames that start with a Stream */
    CALL_PUSH,    /* the same for git-receive-pack */
    CALL_HTTP,    /* one request for "/URL/..." follows. The text is its token */
    CALL_COUNT
} CallKind;

typedef struct {
    CallKind kind;
    char *text; /* a URL, or a token */
    bool wants_version_2;
} RelayCall;

/* The first byte of a frame. The last frame of a call is a STREAM_STATUS, with one more byte. */
typedef enum { STREAM_OUTPUT = 1, STREAM_ERRORS, STREAM_STATUS } Stream;

void relay_call_put(Buf *out, const RelayCall *call);
/* Reads to the end. Whatever the result, the caller frees `text`. */
bool relay_call_get(Reader *in, RelayCall *call);

/* Says what the user can do to allow that option's value. The caller frees. */
char *how_to_allow(const char *option, const char *value, bool can_ask);
