/* Connects a flow to its target: judged first, and then directly or through the site proxy. */
#pragma once

#include "flow.h"

typedef enum { DIAL_DONE, DIAL_REFUSED, DIAL_FAILED } Dial;

/*
 * `plain_http` lets a site proxy be used request by request, as most demand for port 80.
 * What goes wrong is logged. A refusal leaves its decision in the flow, and a failure its reason in `why`.
 */
Dial dial(Flow *flow, bool plain_http, Buf *why);

/* For mapped ports, which no rule governs: to the loopback of the host, or of the jail. */
bool dial_loopback(Flow *flow, uint16_t port, bool in_jail);
