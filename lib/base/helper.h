/*
 * A short-lived helper program. It gets an empty environment and one request, and answers in frames. What it sends is
 * read with the bounded reader, under a size cap and a deadline, because it may have parsed hostile files.
 */
#pragma once

#include <sys/types.h>

#include "base/wire.h"

typedef struct {
    const char *name; /* in libexec */
    pid_t pid;        /* 0 when it is not running */
    int socket;       /* for its request and its answers */
    int messages;     /* a file in memory that takes its stderr */
    int start_error;  /* an errno, if it could not be started */
} Helper;

/* Starts it ahead of its request, so that it loads while we do other work. A failure is left to helper_ask. */
Helper helper_start(const char *name);
/* Sends the request, after starting the helper unless it still runs. A failure is reported by helper_receive. */
void helper_ask(Helper *helper, const char *name, const Buf *request);

/* Replaces `answer` with the next frame. On failure the helper is ended, and `error` says what became of it. */
bool helper_receive(Helper *helper, Buf *answer, Error *error);
/* The same, but a failure is fatal. */
void helper_require(Helper *helper, Buf *answer);

/* Kills and reaps it. Does nothing if it is not running. */
void helper_end(Helper *helper);

/* The first line that is left to read on `fd`, without our prefix. The caller frees. */
char *first_message(int fd);
/* What the user can do about a helper that failed with that errno. */
const char *helper_advice(int cause);

/* For the helper's own side. Both die on failure. The request lives as long as the process. */
Reader helper_request(void);
/* Sends `answer` as one frame, and empties it. */
void helper_reply(Buf *answer);
