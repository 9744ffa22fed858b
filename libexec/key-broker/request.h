/* An HTTP/1.1 request from the jail. It is read whole and sent on afresh, so no framing of the jail's gets through. */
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

/* False when the client has left, is too slow, or sent what is no request. */
bool read_head(Client *client, Request *request);
bool read_body(Client *client, Request *request);
