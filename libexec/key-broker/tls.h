/* The server's side of TLS, towards the jail. Upstreams are libcurl's business. */
#pragma once

#include "client.h"

/* Call it before any thread starts. */
void tls_prepare(int authority_fd);

/* Shakes hands as `client->host`. What is in `client->input` is the start of the client's hello. */
bool tls_accept(Client *client, Error *error);
