/* Serves one client's requests, one after another. */
#pragma once

#include "client.h"

void serve_plain(Client *client);
/* For a client that wants TLS with `client->host`. */
void serve_intercepted(Client *client);

/* Whether a request is under way, whose record would be lost if the broker ended now. */
bool is_serving(void);
