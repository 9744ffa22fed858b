/*
 * A request from the jail. The broker reads all of it and libcurl frames it again, so the jail's own framing never
 * reaches the provider.
 */
#pragma once

#include "http/request.h"

enum { HEAD_MAX = 64 * 1024, BODY_MAX = 1024 * 1024 * 1024 };

typedef struct {
    char *method, *target;
    Strings headers; /* "Name: value" */
    uint64_t length;
    bool chunked, has_body, closes;
    Buf body;
} Request;

void request_free(Request *request);

/* The value of the first header with that name, or NULL. */
const char *request_header(const Request *request, const char *name);

typedef struct {
    int socket;
    Buf input;
} Client;

/* These return false if the client disconnects, is too slow, or sends something malformed or too large. */
bool read_head(Client *client, Request *request);
bool read_body(Client *client, Request *request);
