/* A connection from the jail, plain or with TLS. Its socket does not block. */
#pragma once

#include <openssl/ssl.h>

#include "net/address.h"

typedef struct {
    int socket;
    SSL *tls;        /* NULL for plain HTTP */
    Target host;     /* with TLS, the server that we stand in for, */
    bool uses_proxy; /* and whether it is behind the site proxy */
    Buf input;       /* read, and not yet handled */
} Client;

/* These do not wait. They return the number of bytes moved, 0 if the socket is not ready, or -1 at the end. */
ssize_t client_try_read(Client *client, char *bytes, size_t size);
ssize_t client_try_write(Client *client, const char *bytes, size_t size);

/* Appends to `input`. Returns false at the end of the stream, or at the deadline. */
bool client_read(Client *client, int64_t deadline);
void client_consume(Client *client, size_t size);
bool client_write(Client *client, const char *bytes, size_t size);

/* Ends the connection in a way that lets the client read our last answer, and frees it. */
void client_close(Client *client);
