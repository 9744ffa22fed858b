#include "client.h"

#include <errno.h>
#include <openssl/err.h>
#include <unistd.h>

#include "base/system.h"

enum { READ_SIZE = 64 * 1024, STALLED_MS = 900000, LINGER_MS = 1000 };

static ssize_t plain_result(ssize_t moved)
{
    return moved > 0 ? moved : moved < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : -1;
}

/* The error queue is per thread and libcurl shares it, so it is emptied before each call and after a failure. */
static ssize_t tls_result(const Client *client, int moved)
{
    if (moved > 0)
        return moved;
    const int problem = SSL_get_error(client->tls, moved);
    ERR_clear_error();
    return problem == SSL_ERROR_WANT_READ || problem == SSL_ERROR_WANT_WRITE ? 0 : -1;
}

ssize_t client_try_read(Client *client, char *bytes, size_t size)
{
    if (!client->tls)
        return plain_result(read(client->socket, bytes, size));
    ERR_clear_error();
    return tls_result(client, SSL_read(client->tls, bytes, (int)size));
}

ssize_t client_try_write(Client *client, const char *bytes, size_t size)
{
    if (!client->tls)
        return plain_result(write(client->socket, bytes, size));
    ERR_clear_error();
    return tls_result(client, SSL_write(client->tls, bytes, (int)size));
}

bool client_read(Client *client, int64_t deadline)
{
    char bytes[READ_SIZE];
    ssize_t size;
    while (!(size = client_try_read(client, bytes, sizeof bytes)))
        if (!wait_ready(client->socket, client->tls && SSL_want_write(client->tls) ? POLLOUT : POLLIN, deadline))
            return false;
    if (size > 0)
        buf_add(&client->input, bytes, (size_t)size);
    return size > 0;
}

void client_consume(Client *client, size_t size)
{
    client->input.size -= size;
    memmove(client->input.data, client->input.data + size, client->input.size + 1);
}

bool client_write(Client *client, const char *bytes, size_t size)
{
    while (size) {
        const ssize_t put = client_try_write(client, bytes, size);
        if (put < 0 || (!put && !wait_ready(client->socket, POLLOUT, now_ms() + STALLED_MS)))
            return false;
        bytes += put;
        size -= (size_t)put;
    }
    return true;
}

/* Closing a socket with unread bytes would reset the connection, so it is drained first. */
void client_close(Client *client)
{
    char unread[READ_SIZE];
    const int64_t deadline = now_ms() + LINGER_MS;
    if (client->tls && SSL_is_init_finished(client->tls))
        (void)SSL_shutdown(client->tls); /* the client may have gone already */
    SSL_free(client->tls);
    buf_free(&client->input);
    if (shutdown(client->socket, SHUT_WR) == 0)
        while (now_ms() < deadline && wait_ready(client->socket, POLLIN, deadline) &&
               read(client->socket, unread, sizeof unread) > 0)
            continue;
    close(client->socket);
}
