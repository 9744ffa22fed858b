/* Checks a flow's target against the rules, and connects to it directly or through the site proxy. */
#pragma once

#include "flow.h"

typedef enum { DIAL_DONE, DIAL_REFUSED, DIAL_FAILED } Dial;

/*
 * With `plain_http`, an HTTP site proxy is sent ordinary requests instead of CONNECT, which most proxies refuse for
 * port 80. Refusals and failures are logged. A refusal leaves its decision in the flow, and a failure leaves its reason
 * in `why`.
 */
Dial dial(Flow *flow, bool plain_http, Buf *why);

/* Connects to the host's loopback for HOST_PORTS, or to the jail's for PUBLISH_PORTS. No network rule applies. */
bool dial_loopback(Flow *flow, uint16_t port, bool in_jail);
