#include "request.h"

#include <ctype.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/system.h"

enum { IDLE_MS = 300000, CHUNK = 64 * 1024 };

#define TOKEN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

const char *header_value(const char *line, const char *name)
{
    const size_t length = strlen(name);
    return strncasecmp(line, name, length) == 0 && line[length] == ':'
               ? line + length + 1 + strspn(line + length + 1, " \t")
               : NULL;
}

const char *request_header(const Request *request, const char *name)
{
    FOR_EACH (line, &request->headers)
        if (header_value(*line, name))
            return header_value(*line, name);
    return NULL;
}

static bool is_plain(const char *line)
{
    while (*line && (!iscntrl((unsigned char)*line) || *line == '\t'))
        line++;
    return !*line;
}

static bool parse_framing(Request *request)
{
    const char *length = request_header(request, "Content-Length"),
               *coding = request_header(request, "Transfer-Encoding");
    const char *connection = request_header(request, "Connection");
    request->closes |= connection && strcasestr(connection, "close");
    request->has_body = length || coding;
    request->chunked = coding;
    return coding ? !length && strcasecmp(coding, "chunked") == 0
                  : !length || parse_unsigned(length, BODY_MAX, &request->length);
}

/* `head` is the text up to the empty line. */
static bool request_parse(const char *head, Request *request)
{
    AUTO_STRINGS Strings lines = split(head, "\r\n");
    AUTO_STRINGS Strings first = split(lines.count ? lines.items[0] : NULL, " ");
    if (first.count != 3 || !is_plain(lines.items[0]) || first.items[0][strspn(first.items[0], TOKEN_LETTERS)] ||
        !starts_with(first.items[2], "HTTP/1."))
        return false;
    request->method = xstrdup(first.items[0]);
    request->target = xstrdup(first.items[1]);
    request->closes = !equal(first.items[2], "HTTP/1.1");
    for (size_t i = 1; i < lines.count; i++) {
        const size_t name = strspn(lines.items[i], TOKEN_LETTERS);
        if (!name || lines.items[i][name] != ':' || !is_plain(lines.items[i]))
            return false;
        strings_add(&request->headers, lines.items[i]);
    }
    return parse_framing(request);
}

/* Of all the bodies together, as the broker is outside the jail's memory limit. */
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

/* The text before `end`, which is consumed too. The caller frees. */
static char *read_until(Client *client, const char *end)
{
    const char *found;
    buf_text(&client->input, "");
    while (!(found = memmem(client->input.data, client->input.size, end, strlen(end))))
        if (client->input.size > HEAD_MAX || !read_more(client))
            return NULL;
    const size_t length = (size_t)(found - client->input.data);
    char *text = memchr(client->input.data, 0, length) ? NULL : xstrndup(client->input.data, length);
    consume(client, length + strlen(end));
    return text;
}

bool read_head(Client *client, Request *request)
{
    AUTO_FREE char *head = read_until(client, "\r\n\r\n");
    return head && request_parse(head, request);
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

static bool read_chunks(Client *client, Buf *out)
{
    for (;;) {
        AUTO_FREE char *line = read_until(client, "\r\n");
        const uint64_t size = line && isxdigit((unsigned char)*line) ? strtoull(line, NULL, 16) : UINT64_MAX;
        AUTO_FREE char *rest =
            size <= BODY_MAX - out->size && read_bytes(client, size, out) ? read_until(client, "\r\n") : NULL;
        if (!rest || *rest || !size)
            return rest && !*rest;
    }
}

bool read_body(Client *client, Request *request)
{
    buf_text(&request->body, "");
    return request->chunked ? read_chunks(client, &request->body) : read_bytes(client, request->length, &request->body);
}
