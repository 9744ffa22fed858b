/* Decides where a request goes, with whose key, and whether it may. */
#pragma once

#include "upstream.h"

typedef enum {
    ACT_REFUSE,
    ACT_FORWARD,    /* with the route's key, if there is a route */
    ACT_GIVE_TOKEN, /* answer at a route's token endpoint with the stand-in */
    ACT_INTERCEPT,  /* answer a CONNECT, and end TLS */
    ACT_TUNNEL,     /* answer a CONNECT, and relay undecrypted */
} Action;

typedef struct {
    Action action;
    const Route *route; /* or NULL */
    Upstream upstream;  /* its origin is the caller's to free, and NULL if the request has none */
    Outcome refusal;
    bool is_open; /* it is the open network's own traffic, which is not logged, as without a broker */
} Judgement;

/* Whether judge_request needs the start of this request's body. */
bool needs_body(const Request *request);
Judgement judge_request(const Request *request);
/* Another route to the same server whose stand-in the request bears in another header, or NULL. */
const Route *second_route_of(const Request *request, const Route *first);
