/* What the gate does with each kind of connection. Each returns when the flow is ready to be closed. */
#pragma once

#include "dial.h"
#include "http/request.h"
#include "parse.h"

/* A connection that the jail made to `flow->target`, knowing nothing of the gate. */
void serve_caught(Flow *flow);
/* HTTP or SOCKS5. */
void serve_proxy(Flow *flow);
void serve_dns_stream(Flow *flow);

/* Relays a flow whose target is allowed, judging any name that the client claims. Dials if that is not yet done. */
void inspect_and_relay(Flow *flow);

/* Waits, for any time, until another request begins. If none does, the flow has been finished. */
bool await_request(Flow *flow);
/* Reads a request's head into `input`. A bad one has been answered with 400. */
bool read_request(Flow *flow, HttpRequest *request);
/* Whether the names in it are allowed on the way to the flow's target. If not, it has been answered with 403. */
bool request_is_allowed(Flow *flow, const HttpRequest *request);
/* Sends the head as it is, or else rewritten for the flow's server, and then the body. */
bool forward_request(Flow *flow, const HttpRequest *request, bool rewrite);
/* Serves a request by connecting to `wanted`, unless the flow leads there already. */
bool route_request(Flow *flow, const HttpRequest *request, const Target *wanted);

/* Tells an HTTP client why a dial came to nothing. */
void answer_dial(Flow *flow, Dial outcome, const Buf *why);
void answer_refusal(Flow *flow, const Target *target, NetDecision decision);
void answer_error(Flow *flow, const char *status, const char *text);

/* The gate's loopback is not the jail's: a mapped port leads to the host's, and any other is refused by the rules. */
void map_host_port(Target *target);
