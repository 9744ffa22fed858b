/* Sends one request upstream, and its answer to the client as it arrives. */
#pragma once

#include "upstream.h"

/*
 * If the upstream answers 401 and the route has another key by then, the request is made once more with that, unless
 * more of the body has been sent than `request` holds. The client gets an answer in any case.
 */
Outcome forward(const Upstream *upstream, const Secret *secret, Request *request);
