#include "request.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/system.h"

enum { IDLE_MS = 300000, PAUSE_MS = 1000, PIECE = 64 * 1024 };

const char *request_header(const Request *request, const char *name)
{
    FOR_EACH (line, &request->headers)
        if (http_header_value(*line, name))
            return http_header_value(*line, name);
    return NULL;
}

void request_free(Request *request)
{
    free(request->method);
    free(request->target);
    strings_free(&request->headers);
    buf_free(&request->body);
}

/* Waits for the rest of a head or a line, unless too much of it has arrived already. */
static bool await_rest(Client *client)
{
    return client->input.size <= HEAD_MAX && client_read(client, now_ms() + IDLE_MS);
}

/* The head points into the client's input, which is about to be consumed. */
static Request copy_head(const HttpRequest *head)
{
    Request request = {.method = xstrndup(head->method.text, head->method.size),
                       .target = xstrndup(head->path.text, head->path.size),
                       .headers = http_header_lines(head),
                       .authority = head->authority,
                       .host = head->host,
                       .is_connect = head->connect,
                       .is_upgrade = head->upgrade,
                       .is_download = http_is_download(head),
                       .is_plain_url = head->plain_url,
                       .is_old = !span_is(head->version, "HTTP/1.1"),
                       .has_body = head->has_body,
                       .chunked = head->chunked,
                       .length = head->body_size,
                       .left = head->body_size,
                       .has_ended = !head->chunked && !head->body_size};
    const char *connection = request_header(&request, "Connection");
    request.closes = request.is_old || (connection && strcasestr(connection, "close"));
    buf_text(&request.body, "");
    return request;
}

bool read_head(Client *client, Request *request)
{
    HttpRequest head;
    Parse result;
    buf_text(&client->input, "");
    do
        result = http_parse_request(client->input.data, client->input.size, &head);
    while (result == PARSE_MORE && await_rest(client));
    if (result != PARSE_DONE)
        return false;
    *request = copy_head(&head);
    request->client = client;
    client_consume(client, head.size);
    return true;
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
    client_consume(client, size);
    return chunk_size || size == strlen("\r\n");
}

/* Trailers are rejected: the last chunk, like every other, must be followed by an empty line. */
static ssize_t read_piece(Request *request, char *bytes, size_t size)
{
    Client *client = request->client;
    if (!request->left && !read_line(client, &request->left))
        return -1;
    if (request->left && !client->input.size && !client_read(client, now_ms() + IDLE_MS))
        return -1;
    const size_t part = MIN(MIN(size, request->left), client->input.size);
    memcpy(bytes, client->input.data, part);
    client_consume(client, part);
    request->left -= part;
    request->read += part;
    if (request->chunked && !request->left && !read_line(client, NULL))
        return -1;
    request->has_ended = request->chunked ? !part : !request->left;
    return (ssize_t)part;
}

ssize_t read_body(Request *request, char *bytes, size_t size)
{
    const ssize_t part = request->has_ended ? 0 : read_piece(request, bytes, size);
    request->has_failed |= part < 0;
    return part;
}

/* A client that streams its body may be waiting for the server to act on what it has sent. */
static bool is_paused(const Request *request)
{
    Client *client = request->client;
    return request->chunked && !client->input.size && !client_read(client, now_ms() + PAUSE_MS);
}

bool read_body_ahead(Request *request, size_t size)
{
    char bytes[PIECE];
    while (!request->has_ended && request->body.size < size && !is_paused(request)) {
        const ssize_t part = read_body(request, bytes, sizeof bytes);
        if (part < 0)
            return false;
        buf_add(&request->body, bytes, (size_t)part);
    }
    return true;
}

bool body_is_whole(const Request *request)
{
    return request->has_ended && request->read == request->body.size;
}
