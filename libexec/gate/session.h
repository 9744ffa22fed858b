/* What the gate does with each kind of connection. Each returns when the flow is ready to be closed. */
#pragma once

#include "dial.h"
#include "http/request.h"
#include "parse.h"

/* Serves a connection that the jail made directly to `flow->target`, and that the kernel diverted to the gate. */
void serve_caught(Flow *flow);
/* Serves a client of the gate's HTTP and SOCKS5 proxy. */
void serve_proxy(Flow *flow);
void serve_dns_stream(Flow *flow);

/* Relays a flow whose target is allowed, and checks any name that the client sends. Connects first if needed. */
void inspect_and_relay(Flow *flow);

/* intercept.c. Whether TLS to that host ends at the key broker, and the handing over of a flow whose hello is read. */
bool is_intercepted(const Target *target);
void intercept(Flow *flow, Target host);

/* Waits without a deadline for the next request. Returns false, with the flow finished, if none comes. */
bool await_request(Flow *flow);
/* Reads a request's head into `input`. A malformed head is answered with 400, and gives false. */
bool read_request(Flow *flow, HttpRequest *request);
/* Checks the request's URL and Host header against the rules. A refusal is answered with 403, and gives false. */
bool request_is_allowed(Flow *flow, const HttpRequest *request);
/* Forwards the head, rewritten for the flow's server if `rewrite` is set, and then the body. */
bool forward_request(Flow *flow, const HttpRequest *request, bool rewrite);
/* Checks and forwards a request, after connecting to `wanted` unless the flow is already connected to it. */
bool route_request(Flow *flow, const HttpRequest *request, const Target *wanted);

/* Tells an HTTP client why its connection was refused or failed. */
void answer_dial(Flow *flow, Dial outcome, const Buf *why);
void answer_refusal(Flow *flow, const Target *target, NetDecision decision);
void answer_error(Flow *flow, const char *status, const char *text);

/*
 * A proxy client that asks for localhost means the jail's loopback, but the gate runs on the host. This translates a
 * port in HOST_PORTS to the host's port. The rules refuse every other loopback port.
 */
void map_host_port(Target *target);
