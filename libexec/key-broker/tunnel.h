/* Connections that carry bytes in both directions at once. Each function ends when either side does. */
#pragma once

#include "upstream.h"

/* Answers a CONNECT request, and relays to the upstream's port undecrypted. */
Outcome tunnel_plain(const Upstream *upstream, Request *request);

/* Sends a request for a WebSocket upstream. If the upstream agrees, relays the frames. */
Outcome tunnel_websocket(const Upstream *upstream, const Secret *secret, Request *request);

#define TUNNEL_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"
