/* The broker's own answers to the jail, and its records in the run's log. */
#pragma once

#include "credential/route.h"
#include "request.h"

enum {
    BAD_REQUEST = 400,
    UNAUTHORIZED = 401,
    FORBIDDEN = 403,
    MISDIRECTED = 421,
    BAD_GATEWAY = 502,
    GATEWAY_TIMEOUT = 504,
};

typedef struct {
    long status; /* the HTTP status that the client was given */
    uint64_t received;
    bool is_denied; /* by policy */
    bool is_whole;  /* the answer was sent in full, so the connection can take another request */
    Error problem;  /* empty if the upstream answered */
    Error fix;      /* for a denial, what would allow the request */
} Outcome;

/* Sends the outcome's status, problem and fix in the ways that clients display. `request` may be all zero. */
void answer_problem(Client *client, const Request *request, const Outcome *outcome);
bool answer_json(Client *client, const char *json);

/* `route` and `origin` may be NULL. */
void log_request(const Route *route, const char *origin, const Request *request, const Outcome *outcome);

Outcome malformed_body(void);
