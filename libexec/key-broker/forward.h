#pragma once

#include "request.h"
#include "secret.h"

typedef struct {
    long status; /* the HTTP status that the client was given */
    uint64_t received;
    bool is_whole; /* the answer was sent in full, so the connection can take another request */
    Error problem; /* empty if the upstream answered */
} Outcome;

/* Initialises libcurl. Call it before any thread starts. */
void forward_prepare(void);

/* Sends the request upstream with the real key, and the answer to the client as it arrives. */
Outcome forward(const Route *route, const Secret *secret, const Request *request, int client);

/* Sends an error of our own, as JSON that the providers' client libraries know how to display. */
bool answer_error(int client, long status, const char *message);
