/* An HTTP request from the jail. Nothing of its head is passed on: the relay builds a new one from what it asks for. */
#pragma once

#include "remote/url.h"

typedef enum {
    WANT_FETCH_REFS,
    WANT_PUSH_REFS,
    WANT_FETCH,
    WANT_PUSH,
    WANT_BATCH,
    WANT_LOCKS,
    WANT_VERIFY_LOCKS,
    WANT_LOCK,
    WANT_UNLOCK,
    WANT_ACTION, /* a transfer that an answer to WANT_BATCH has offered */
} Want;

#define ACTION_PATH "/lfs-action/"
#define LFS_PATH "/info/lfs"

typedef struct {
    Want want;
    const char *method;
    Remote remote; /* not for WANT_ACTION */
    char *rest;    /* what follows the remote's URL; for WANT_ACTION, its id */
} Route;

/* False unless it is one of the few requests that git and git-lfs make. Whatever the result, the caller frees `rest`.
 */
bool route_parse(const char *method, const char *target, Route *route);

typedef struct {
    int socket;
    Buf input; /* has been received, but not parsed */
    char *method, *target;
    Strings headers;
    uint16_t port; /* in its Host header */
    bool chunked, is_after_chunk;
    uint64_t length, left; /* of the body, or of the present chunk */
    bool has_ended, is_broken;
    Buf start;     /* the body so far, as request_gather has left it */
    int64_t taken; /* bytes of the body in all */
} Incoming;

/* These give false, or -1, if the jail leaves, is too slow, or sends something malformed or too large. */
bool request_read_head(Incoming *request);
/* The next bytes of the body, after those in `start`. 0 at its end. */
ssize_t request_read_body(Incoming *request, char *out, size_t size);
/* Adds to `start` until it has `size` bytes, or the whole body. */
bool request_gather(Incoming *request, size_t size);
void request_drain(Incoming *request);

/* NULL if there is none. */
const char *request_header(const Incoming *request, const char *name);
void request_free(Incoming *request);
