#include "request.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/system.h"

enum { IDLE_MS = 300000, CHUNK = 64 * 1024 };

const char *request_header(const Request *request, const char *name)
{
    FOR_EACH (line, &request->headers)
        if (http_header_value(*line, name))
            return http_header_value(*line, name);
    return NULL;
}

/* The total size of all bodies in memory. It is capped because the jail's memory limit does not cover the broker. */
static _Atomic uint64_t held;

void request_free(Request *request)
{
    held -= request->body.size;
    free(request->method);
    free(request->target);
    strings_free(&request->headers);
    buf_free(&request->body);
}

static bool read_more(Client *client)
{
    char bytes[CHUNK];
    const ssize_t size =
        wait_ready(client->socket, POLLIN, now_ms() + IDLE_MS) ? read(client->socket, bytes, sizeof bytes) : -1;
    if (size > 0)
        buf_add(&client->input, bytes, (size_t)size);
    return size > 0;
}

static void consume(Client *client, size_t size)
{
    client->input.size -= size;
    memmove(client->input.data, client->input.data + size, client->input.size + 1);
}

/* Waits for the rest of a head or a line, unless too much of it has arrived already. */
static bool await_rest(Client *client)
{
    return client->input.size <= HEAD_MAX && read_more(client);
}

/* The head points into the client's input, which is about to be consumed. */
static void copy_head(const HttpRequest *head, Request *request)
{
    *request = (Request){.method = xstrndup(head->method.text, head->method.size),
                         .target = xstrndup(head->target.text, head->target.size),
                         .headers = http_header_lines(head),
                         .length = head->body_size,
                         .chunked = head->chunked,
                         .has_body = head->has_body};
    const char *connection = request_header(request, "Connection");
    request->closes = !span_is(head->version, "HTTP/1.1") || (connection && strcasestr(connection, "close"));
}

bool read_head(Client *client, Request *request)
{
    HttpRequest head;
    Parse result;
    buf_text(&client->input, "");
    do
        result = http_parse_request(client->input.data, client->input.size, &head);
    while (result == PARSE_MORE && await_rest(client));
    if (result != PARSE_DONE || head.body_size > BODY_MAX)
        return false;
    copy_head(&head, request);
    consume(client, head.size);
    return true;
}

static bool read_bytes(Client *client, uint64_t size, Buf *out)
{
    while (size && (client->input.size || read_more(client))) {
        const size_t part = MIN(size, client->input.size);
        buf_add(out, client->input.data, part);
        consume(client, part);
        if (atomic_fetch_add(&held, part) + part > BODY_MAX)
            return false;
        size -= part;
    }
    return !size;
}

/* Consumes the line that starts a chunk or, if `chunk_size` is NULL, an empty line. */
static bool read_line(Client *client, uint64_t *chunk_size)
{
    size_t size = 0;
    Parse result;
    do
        result = http_parse_line(client->input.data, client->input.size, &size, chunk_size);
    while (result == PARSE_MORE && await_rest(client));
    if (result != PARSE_DONE)
        return false;
    consume(client, size);
    return chunk_size || size == strlen("\r\n");
}

/* Trailers are rejected: the last chunk, like every other, must be followed by an empty line. */
static bool read_chunks(Client *client, Buf *out)
{
    for (uint64_t size = 1; size;)
        if (!read_line(client, &size) || size > BODY_MAX - out->size || !read_bytes(client, size, out) ||
            !read_line(client, NULL))
            return false;
    return true;
}

bool read_body(Client *client, Request *request)
{
    buf_text(&request->body, "");
    return request->chunked ? read_chunks(client, &request->body) : read_bytes(client, request->length, &request->body);
}
