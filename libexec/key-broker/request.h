/*
 * A request from the jail. The broker takes the body out of its framing and libcurl frames it again, so the jail's own
 * framing never reaches the provider.
 */
#pragma once

#include "client.h"
#include "http/request.h"

enum { HEAD_MAX = 64 * 1024 };

typedef struct {
    Client *client;
    char *method, *target; /* the target has no scheme or authority */
    Strings headers;       /* "Name: value" */
    Target authority;      /* as in HttpRequest */
    Target host;
    bool is_connect, is_upgrade, is_download, is_plain_url;
    bool is_old; /* HTTP/1.0, which has no chunks */
    bool closes;

    bool has_body, chunked;
    uint64_t length;
    Buf body;      /* its start, as far as read_body_ahead has read */
    uint64_t read; /* of the body, in all */
    uint64_t left; /* of the body, or of the chunk under way */
    bool has_ended, has_failed;
} Request;

void request_free(Request *request);
#define AUTO_REQUEST __attribute__((cleanup(request_free)))

/* The value of the first header with that name, or NULL. */
const char *request_header(const Request *request, const char *name);

/* These fail if the client disconnects, is too slow, or sends something malformed or too large. */
bool read_head(Client *client, Request *request);
/* Reads into `body` until it has `size` bytes, the body ends, or a chunked one pauses. */
bool read_body_ahead(Request *request, size_t size);
/* Reads what follows. Returns how many bytes it gave, 0 at the end, or -1. */
ssize_t read_body(Request *request, char *bytes, size_t size);
/* Whether `body` has all of it. */
bool body_is_whole(const Request *request);
