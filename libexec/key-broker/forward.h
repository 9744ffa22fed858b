#pragma once

#include "request.h"
#include "secret.h"

typedef struct {
    long status; /* that the client was given */
    uint64_t received;
    bool is_whole; /* so the connection can take another request */
    Error problem; /* empty if the upstream answered */
} Outcome;

/* Before any thread starts. */
void forward_prepare(void);

/* Sends the request upstream with the real key, and the answer to the client as it arrives. */
Outcome forward(const Route *route, const Secret *secret, const Request *request, int client);

/* An answer of our own, in the shape that the providers' libraries show to people. */
bool answer_error(int client, long status, const char *message);
