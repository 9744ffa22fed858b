#include "request.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/system.h"
#include "http/request.h"
#include "remote/protocol.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

enum { HEAD_MAX = 32 * 1024, HEAD_MS = 30000, IDLE_MS = 3600000 };

/* Each path follows a remote's URL. A "*" in it stands for a run of `letters`. */
static const struct {
    Want want;
    const char *method, *path, *letters;
} routes[] = {
    {WANT_FETCH_REFS, "GET", "/info/refs?service=git-upload-pack", ""},
    {WANT_PUSH_REFS, "GET", "/info/refs?service=git-receive-pack", ""},
    {WANT_FETCH, "POST", "/git-upload-pack", ""},
    {WANT_PUSH, "POST", "/git-receive-pack", ""},
    {WANT_BATCH, "POST", LFS_PATH "/objects/batch", ""},
    {WANT_LOCKS, "GET", LFS_PATH "/locks", ""},
    {WANT_LOCKS, "GET", LFS_PATH "/locks?*", NAME_LETTERS ".~%+=&"},
    {WANT_VERIFY_LOCKS, "POST", LFS_PATH "/locks/verify", ""},
    {WANT_LOCK, "POST", LFS_PATH "/locks", ""},
    {WANT_UNLOCK, "POST", LFS_PATH "/locks/*/unlock", NAME_LETTERS},
};

/* Where that path begins at the end of the target, or NULL. */
static const char *find_ending(const char *target, const char *path, const char *letters)
{
    AUTO_FREE char *before = xstrndup(path, strcspn(path, "*"));
    const char *after = path + strlen(before) + (path[strlen(before)] == '*');
    const char *start = strstr(target, before);
    if (!start)
        return NULL;
    const char *middle = start + strlen(before);
    return equal(middle + strspn(middle, letters), after) ? start : NULL;
}

/* A lax server might route by an earlier part of the path, so that part must not name a service. */
static bool names_service(const Remote *remote)
{
    return strstr(remote->path, "/git-receive-pack") || strstr(remote->path, LFS_PATH "/");
}

bool route_parse(const char *method, const char *target, Route *route)
{
    *route = (Route){.want = WANT_ACTION};
    if (starts_with(target, ACTION_PATH)) {
        route->rest = xstrdup(target + strlen(ACTION_PATH));
        return true;
    }
    for (size_t i = 0; i < COUNT(routes) && *target == '/'; i++) {
        const char *rest = find_ending(target + 1, routes[i].path, routes[i].letters);
        if (!rest || !equal(method, routes[i].method))
            continue;
        AUTO_FREE char *url = xstrndup(target + 1, (size_t)(rest - target - 1));
        *route = (Route){.want = routes[i].want, .method = routes[i].method, .rest = xstrdup(rest)};
        return remote_parse(url, &route->remote, &(Error){0}) && !names_service(&route->remote) &&
               (route->remote.scheme != SCHEME_SSH || starts_with(rest, LFS_PATH));
    }
    return false;
}

static ssize_t receive(const Incoming *request, char *out, size_t size, int64_t deadline)
{
    return wait_ready(request->socket, POLLIN, deadline) ? TEMP_FAILURE_RETRY(read(request->socket, out, size)) : -1;
}

static bool receive_more(Incoming *request, int64_t deadline)
{
    char bytes[4096];
    const ssize_t size = request->input.size <= HEAD_MAX ? receive(request, bytes, sizeof bytes, deadline) : -1;
    if (size > 0)
        buf_add(&request->input, bytes, (size_t)size);
    return size > 0;
}

static void consume(Incoming *request, size_t size)
{
    request->input.size -= size;
    memmove(request->input.data, request->input.data + size, request->input.size + 1);
}

bool request_read_head(Incoming *request)
{
    const int64_t deadline = now_ms() + HEAD_MS;
    HttpRequest head;
    Parse result;
    buf_text(&request->input, "");
    buf_text(&request->start, "");
    do
        result = http_parse_request(request->input.data, request->input.size, &head);
    while (result == PARSE_MORE && receive_more(request, deadline));
    if (result != PARSE_DONE)
        return false;
    request->method = xstrndup(head.method.text, head.method.size);
    request->target = xstrndup(head.target.text, head.target.size);
    request->headers = http_header_lines(&head);
    request->port = head.host.port;
    request->chunked = head.chunked;
    request->length = request->left = head.body_size;
    request->has_ended = !head.chunked && !head.body_size;
    consume(request, head.size);
    return true;
}

/* Consumes the line that starts a chunk or, if `chunk_size` is NULL, an empty line. */
static bool read_line(Incoming *request, uint64_t *chunk_size)
{
    const int64_t deadline = now_ms() + IDLE_MS;
    size_t size = 0;
    Parse result;
    do
        result = http_parse_line(request->input.data, request->input.size, &size, chunk_size);
    while (result == PARSE_MORE && receive_more(request, deadline));
    if (result == PARSE_DONE)
        consume(request, size);
    return result == PARSE_DONE && (chunk_size || size == strlen("\r\n"));
}

static bool begin_chunk(Incoming *request)
{
    if ((request->is_after_chunk && !read_line(request, NULL)) || !read_line(request, &request->left))
        return false;
    request->is_after_chunk = true;
    request->has_ended = !request->left;
    return request->left || read_line(request, NULL);
}

ssize_t request_read_body(Incoming *request, char *out, size_t size)
{
    request->is_broken = request->is_broken || (!request->has_ended && !request->left && !begin_chunk(request));
    if (request->is_broken || request->has_ended)
        return request->is_broken ? -1 : 0;
    size = MIN(size, request->left);
    ssize_t got = (ssize_t)MIN(size, request->input.size);
    memcpy(out, request->input.data, (size_t)got);
    consume(request, (size_t)got);
    got = got ? got : receive(request, out, size, now_ms() + IDLE_MS);
    request->is_broken = got <= 0;
    if (request->is_broken)
        return -1;
    request->left -= (uint64_t)got;
    request->taken += got;
    request->has_ended = !request->chunked && !request->left;
    return got;
}

bool request_gather(Incoming *request, size_t size)
{
    AUTO_FREE char *chunk = xmalloc(RELAY_CHUNK);
    for (ssize_t got; request->start.size < size && (got = request_read_body(request, chunk, RELAY_CHUNK)) > 0;)
        buf_add(&request->start, chunk, (size_t)got);
    return !request->is_broken;
}

void request_drain(Incoming *request)
{
    AUTO_FREE char *chunk = xmalloc(RELAY_CHUNK);
    while (request_read_body(request, chunk, RELAY_CHUNK) > 0)
        continue;
}

const char *request_header(const Incoming *request, const char *name)
{
    FOR_EACH (line, &request->headers)
        if (http_header_value(*line, name))
            return http_header_value(*line, name);
    return NULL;
}

void request_free(Incoming *request)
{
    buf_free(&request->input);
    buf_free(&request->start);
    free(request->method);
    free(request->target);
    strings_free(&request->headers);
}
