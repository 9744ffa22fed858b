#include "tunnel.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/system.h"
#include "broker.h"
#include "key.h"

enum { PIECE = 64 * 1024, CHECK_MS = 1000, SWITCHING = 101, ESTABLISHED = 200 };

typedef struct {
    const Upstream *upstream;
    const Secret *secret;
    Request *request;
    CURL *handle;
    curl_socket_t socket;
    Buf up, down;    /* read from one side, and not yet written to the other */
    size_t doubtful; /* that many bytes at the end of `down` could be the start of a secret */
    Outcome outcome;
} Tunnel;

static void tunnel_free(Tunnel *tunnel)
{
    curl_easy_cleanup(tunnel->handle);
    buf_free(&tunnel->up);
    buf_free(&tunnel->down);
}
#define AUTO_TUNNEL __attribute__((cleanup(tunnel_free)))

static bool refuse(Tunnel *tunnel, CURLcode result)
{
    note_failure(&tunnel->outcome, tunnel->upstream, result);
    answer_problem(tunnel->request->client, tunnel->request, &tunnel->outcome);
    return false;
}

static bool open_tunnel(Tunnel *tunnel)
{
    CURL *handle = tunnel->handle = curl_easy_init();
    const bool is_set =
        handle && SET(CONNECT_ONLY, 1L) && SET(HTTPPROXYTUNNEL, 1L) && SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    CURLcode result = upstream_perform(is_set ? handle : NULL, tunnel->upstream, "/");
    if (result == CURLE_OK)
        result = curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &tunnel->socket);
    return result == CURLE_OK || refuse(tunnel, result);
}

static void drop(Buf *bytes, ssize_t size)
{
    if (size <= 0)
        return;
    bytes->size -= (size_t)size;
    memmove(bytes->data, bytes->data + size, bytes->size + 1);
}

/* Each of these four returns the number of bytes moved, 0 if it would have to wait, or -1 at the end. */
static ssize_t from_client(Tunnel *tunnel)
{
    char bytes[PIECE];
    const ssize_t size = tunnel->up.size ? 0 : client_try_read(tunnel->request->client, bytes, sizeof bytes);
    if (size > 0)
        buf_add(&tunnel->up, bytes, (size_t)size);
    return size;
}

static ssize_t to_upstream(Tunnel *tunnel)
{
    size_t size = 0;
    const CURLcode result =
        tunnel->up.size ? curl_easy_send(tunnel->handle, tunnel->up.data, tunnel->up.size, &size) : CURLE_AGAIN;
    drop(&tunnel->up, (ssize_t)size);
    return result == CURLE_OK || result == CURLE_AGAIN ? (ssize_t)size : -1;
}

static ssize_t from_upstream(Tunnel *tunnel)
{
    char bytes[PIECE];
    size_t size = 0;
    const CURLcode result = curl_easy_recv(tunnel->handle, bytes, sizeof bytes, &size);
    if (result != CURLE_OK || !size)
        return result == CURLE_AGAIN ? 0 : -1;
    buf_add(&tunnel->down, bytes, size);
    tunnel->outcome.received += size;
    tunnel->doubtful = secret_scrub(tunnel->secret, tunnel->down.data, tunnel->down.size);
    return (ssize_t)size;
}

static size_t ready_for_client(const Tunnel *tunnel)
{
    return tunnel->down.size - tunnel->doubtful;
}

static ssize_t to_client(Tunnel *tunnel)
{
    const size_t ready = ready_for_client(tunnel);
    const ssize_t size = ready ? client_try_write(tunnel->request->client, tunnel->down.data, ready) : 0;
    drop(&tunnel->down, size);
    return size;
}

/* A message has no line end, and the client is waiting for it. So bytes are held back only while more are at hand. */
static ssize_t refill(Tunnel *tunnel)
{
    if (ready_for_client(tunnel))
        return 0;
    const ssize_t size = from_upstream(tunnel);
    const size_t released = size > 0 ? 0 : tunnel->doubtful;
    tunnel->doubtful -= released;
    return released ? (ssize_t)released : size;
}

static bool await_either(const Tunnel *tunnel)
{
    struct pollfd sides[] = {
        {tunnel->request->client->socket, (tunnel->up.size ? 0 : POLLIN) | (tunnel->down.size ? POLLOUT : 0), 0},
        {tunnel->socket, (tunnel->down.size ? 0 : POLLIN) | (tunnel->up.size ? POLLOUT : 0), 0}};
    /* A side that has hung up would end the wait at once, again and again. */
    for (size_t i = 0; i < COUNT(sides); i++)
        sides[i].fd = sides[i].events ? sides[i].fd : -1;
    return poll(sides, COUNT(sides), CHECK_MS) >= 0;
}

/* A side is read only when all that it sent before has been written, so nothing is lost when it ends. */
static void relay(Tunnel *tunnel)
{
    Buf *early = &tunnel->request->client->input;
    buf_add(&tunnel->up, early->data, early->size);
    tunnel->request->read = early->size;
    for (int64_t next_check = 0;;) {
        const ssize_t read = from_client(tunnel), sent = to_upstream(tunnel);
        const ssize_t received = refill(tunnel), written = to_client(tunnel);
        tunnel->request->read += (size_t)MAX(read, 0);
        if (read < 0 || sent < 0 || received < 0 || written < 0 ||
            (!(read | sent | received | written) && !await_either(tunnel)))
            return;
        if (now_ms() < next_check)
            continue;
        next_check = now_ms() + CHECK_MS;
        if (ledger_denies(broker.ledger, &tunnel->upstream->target))
            return;
    }
}

Outcome tunnel_plain(const Upstream *upstream, Request *request)
{
    AUTO_TUNNEL Tunnel tunnel = {.upstream = upstream, .secret = &(Secret){0}, .request = request};
    if (open_tunnel(&tunnel) && client_write(request->client, TUNNEL_OPEN, strlen(TUNNEL_OPEN))) {
        tunnel.outcome.status = ESTABLISHED;
        relay(&tunnel);
    }
    return tunnel.outcome;
}

static bool send_request(Tunnel *tunnel, int64_t deadline)
{
    AUTO_STRINGS Strings headers = upstream_headers(tunnel->request, tunnel->secret);
    buf_format(&tunnel->up, "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n",
               tunnel->request->target, strstr(tunnel->upstream->origin, "://") + strlen("://"));
    FOR_EACH (line, &headers)
        buf_format(&tunnel->up, "%s\r\n", *line);
    buf_text(&tunnel->up, "\r\n");
    for (ssize_t size; tunnel->up.size;)
        if ((size = to_upstream(tunnel)) < 0 || (!size && !wait_ready(tunnel->socket, POLLOUT, deadline)))
            return refuse(tunnel, CURLE_SEND_ERROR);
    return true;
}

static bool read_more(Tunnel *tunnel, int64_t deadline)
{
    ssize_t size;
    while (!(size = from_upstream(tunnel)) && wait_ready(tunnel->socket, POLLIN, deadline))
        continue;
    return size > 0 && tunnel->down.size <= HEAD_MAX + PIECE;
}

/* Returns the size of the answer's head, or 0. */
static size_t read_answer(Tunnel *tunnel, int64_t deadline)
{
    size_t size = 0;
    unsigned status = 0;
    Parse result = PARSE_MORE;
    while (result == PARSE_MORE && read_more(tunnel, deadline))
        result = http_parse_answer(tunnel->down.data, tunnel->down.size, &size, &status);
    if (result != PARSE_DONE)
        return refuse(tunnel, CURLE_RECV_ERROR);
    tunnel->outcome.status = status;
    return size;
}

/*
 * The upstream still speaks HTTP, so nothing more of the client's may reach it unchecked. The client gets the head, and
 * the body if that is short and has a length.
 */
static void pass_refusal(Tunnel *tunnel, size_t head_size, int64_t deadline)
{
    AUTO_FREE char *head = xstrndup(tunnel->down.data, head_size);
    AUTO_STRINGS Strings lines = split(head, "\r\n");
    AUTO_BUF Buf answer = {0};
    uint64_t length = 0;
    FOR_EACH (line, &lines) {
        const char *digits = http_header_value(*line, "Content-Length");
        if (digits && !parse_unsigned(digits, PIECE, &length))
            length = 0;
        if (is_end_to_end(*line))
            buf_format(&answer, "%s\r\n", *line);
    }
    while (tunnel->down.size < head_size + length && read_more(tunnel, deadline))
        continue;
    length = tunnel->down.size < head_size + length ? 0 : length;
    buf_format(&answer, "Content-Length: %u\r\nConnection: close\r\n\r\n", (unsigned)length);
    buf_add(&answer, tunnel->down.data + head_size, length);
    (void)client_write(tunnel->request->client, answer.data, answer.size); /* the connection ends either way */
}

Outcome tunnel_websocket(const Upstream *upstream, const Secret *secret, Request *request)
{
    AUTO_TUNNEL Tunnel tunnel = {.upstream = upstream, .secret = secret, .request = request};
    const int64_t deadline = now_ms() + (int64_t)SILENCE_S * 1000;
    const size_t head_size =
        open_tunnel(&tunnel) && send_request(&tunnel, deadline) ? read_answer(&tunnel, deadline) : 0;
    /* The client's next try then gets a new key. */
    if (tunnel.outcome.status == UNAUTHORIZED && secret->route)
        free(key_instead_of(secret->route, secret->key));
    if (head_size && tunnel.outcome.status == SWITCHING)
        relay(&tunnel);
    else if (head_size)
        pass_refusal(&tunnel, head_size, deadline);
    return tunnel.outcome;
}
