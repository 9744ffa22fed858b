#include "tls.h"

#include <openssl/err.h>

#include "authority.h"
#include "base/system.h"

enum { HANDSHAKE_MS = 30000 };

/* The fastest comes first. These bytes never leave the host. */
#define CIPHERS "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256"

static SSL_CTX *context;

/* No ALPN is offered, so clients speak HTTP/1.1. Without session tickets, each connection checks its own certificate.
 */
void tls_prepare(int authority_fd)
{
    authority_load(authority_fd);
    context = SSL_CTX_new(TLS_server_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) || !SSL_CTX_set_num_tickets(context, 0) ||
        !SSL_CTX_set_ciphersuites(context, CIPHERS))
        die("key-broker: OpenSSL cannot start");
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
}

/* OpenSSL reads the bytes that we have already taken from the socket out of a buffer in front of it. */
static bool attach(Client *client)
{
    BIO *buffer = BIO_new(BIO_f_buffer()), *socket = BIO_new_socket(client->socket, BIO_NOCLOSE);
    if (!buffer || !socket || !SSL_set_wfd(client->tls, client->socket) ||
        (client->input.size && BIO_set_buffer_read_data(buffer, client->input.data, (long)client->input.size) <= 0)) {
        BIO_free(buffer);
        BIO_free(socket);
        return false;
    }
    SSL_set0_rbio(client->tls, BIO_push(buffer, socket));
    buf_free(&client->input);
    return true;
}

static bool shake_hands(Client *client)
{
    const int64_t deadline = now_ms() + HANDSHAKE_MS;
    for (int result; (result = SSL_accept(client->tls)) != 1;) {
        const int problem = SSL_get_error(client->tls, result);
        if ((problem != SSL_ERROR_WANT_READ && problem != SSL_ERROR_WANT_WRITE) ||
            !wait_ready(client->socket, problem == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline))
            return false;
    }
    return true;
}

static bool names_its_host(const Client *client)
{
    const char *name = SSL_get_servername(client->tls, TLSEXT_NAMETYPE_host_name);
    Target named = {0};
    return !name || (target_set_host(&named, name, strlen(name)) && same_host(&named, &client->host));
}

bool tls_accept(Client *client, Error *error)
{
    ERR_clear_error();
    client->tls = SSL_new(context);
    if (client->tls && authority_certify(client->tls, &client->host) && attach(client) && shake_hands(client))
        return names_its_host(client) || fail(error, "the TLS server name differs from the host that was asked for");
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return fail(error,
                "the program ended the TLS handshake (%s). If it has its own list of authorities, add "
                "$SSL_CERT_FILE to that",
                reason ? reason : "no reason given");
}
