#include "http/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_DIGITS_MAX = 15 };

#define BLANKS " \t"

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static Span advance(Span *span, size_t size)
{
    const Span passed = {span->text, size};
    span->text += size;
    span->size -= size;
    return passed;
}

static Span take_while(Span *span, const char *set, bool within)
{
    size_t size = 0;
    while (size < span->size && is_one_of(span->text[size], set) == within)
        size++;
    return advance(span, size);
}

static Span take_token(Span *span)
{
    size_t size = 0;
    while (size < span->size && (isalnum((uint8_t)span->text[size]) || is_one_of(span->text[size], "!#$%&'*+-.^_`|~")))
        size++;
    return advance(span, size);
}

static bool take_text(Span *span, const char *text)
{
    const size_t size = strlen(text);
    const bool there = span->size >= size && strncasecmp(span->text, text, size) == 0;
    if (there)
        advance(span, size);
    return there;
}

/* Returns false if the line is incomplete. `line` excludes the LF or CRLF. */
static bool take_line(Span *span, Span *line)
{
    const char *end = span->size ? memchr(span->text, '\n', span->size) : NULL;
    if (!end)
        return false;
    *line = advance(span, end + 1 - span->text);
    line->size -= line->size > 1 && end[-1] == '\r' ? 2 : 1;
    return true;
}

bool span_is(Span span, const char *text)
{
    return take_text(&span, text) && !span.size;
}

static bool is_printable(Span line)
{
    for (size_t i = 0; i < line.size; i++)
        if (iscntrl((uint8_t)line.text[i]) && line.text[i] != '\t')
            return false;
    return true;
}

static bool mentions_version(Span line)
{
    for (; line.size; advance(&line, 1)) {
        Span rest = {line.text + 1, line.size - 1};
        if (isspace((uint8_t)*line.text) && take_text(&rest, "HTTP/"))
            return true;
    }
    return false;
}

/*
 * Recognition is as lenient as any server. A request with an odd spelling then goes to the strict parser and is
 * refused, instead of being relayed unchecked as some other protocol.
 */
HttpLook http_recognise(const char *bytes, size_t size)
{
    Span rest = {bytes, size}, line;
    take_while(&rest, BLANKS "\r\n\v\f", true);
    const Span method = take_token(&rest);
    if (!rest.size)
        return HTTP_TOO_EARLY;
    if (!method.size || !take_while(&rest, BLANKS "\v\f", true).size)
        return HTTP_NO;
    if (take_line(&rest, &line)) {
        const bool second_version = span_is(method, "PRI") && span_is(line, "* HTTP/2.0");
        return mentions_version(line) && !second_version ? HTTP_YES : HTTP_NO;
    }
    return take_text(&rest, "/") || take_text(&rest, "http://") ? HTTP_LIKELY : HTTP_TOO_EARLY;
}

static bool parse_authority(Span text, uint16_t default_port, Target *target)
{
    AUTO_FREE char *copy = xstrndup(text.text, text.size);
    if (!target_parse(copy, target) || target->udp)
        return false;
    if (!target->port)
        target->port = default_port;
    return true;
}

static bool parse_url(Span url, HttpRequest *request)
{
    request->target = request->path = url;
    if (request->connect)
        return parse_authority(url, HTTPS_PORT, &request->authority);
    request->plain_url = take_text(&request->path, "http://");
    if (!request->plain_url && !take_text(&request->path, "https://"))
        return url.size && (*url.text == '/' || span_is(url, "*"));
    return parse_authority(take_while(&request->path, "/?", false), request->plain_url ? HTTP_PORT : HTTPS_PORT,
                           &request->authority);
}

/* The protocol's name is case-sensitive (RFC 9112, section 2.3). */
static bool is_version(Span text)
{
    return (span_is(text, "HTTP/1.1") || span_is(text, "HTTP/1.0")) && memcmp(text.text, "HTTP", strlen("HTTP")) == 0;
}

static bool parse_request_line(Span line, HttpRequest *request)
{
    if (!is_printable(line))
        return false;
    request->method = take_token(&line);
    request->connect = span_is(request->method, "CONNECT");
    if (!request->method.size || !take_text(&line, " "))
        return false;
    const Span url = take_while(&line, BLANKS, false);
    if (!take_text(&line, " ") || !is_version(line))
        return false;
    request->version = line;
    return parse_url(url, request);
}

static bool split_header(Span line, Span *name, Span *value)
{
    *name = take_token(&line);
    if (!name->size || !take_text(&line, ":") || !is_printable(line))
        return false;
    take_while(&line, BLANKS, true);
    while (line.size && is_one_of(line.text[line.size - 1], BLANKS))
        line.size--;
    *value = line;
    return true;
}

typedef struct {
    unsigned hosts, framings;
} Seen;

static bool parse_header(Span line, HttpRequest *request, Seen *seen)
{
    Span name, value;
    if (!split_header(line, &name, &value))
        return false;
    if (span_is(name, "Host"))
        return !seen->hosts++ && (!value.size || parse_authority(value, 0, &request->host));
    if (span_is(name, "Content-Length")) {
        AUTO_FREE char *digits = xstrndup(value.text, value.size);
        return !seen->framings++ && parse_unsigned(digits, INT64_MAX, &request->body_size);
    }
    if (span_is(name, "Transfer-Encoding")) {
        request->chunked = true;
        return !seen->framings++ && span_is(value, "chunked") && span_is(request->version, "HTTP/1.1");
    }
    request->upgrade |= span_is(name, "Upgrade");
    return true;
}

Parse http_parse_request(const char *bytes, size_t size, HttpRequest *request)
{
    Span rest = {bytes, size}, line;
    Seen seen = {0};
    *request = (HttpRequest){0};
    take_while(&rest, "\r\n", true);
    if (!take_line(&rest, &line))
        return PARSE_MORE;
    if (!parse_request_line(line, request))
        return PARSE_BAD;
    request->headers = (Span){rest.text, 0};
    while (take_line(&rest, &line)) {
        if (!line.size) {
            request->size = size - rest.size;
            request->has_body = seen.framings > 0;
            return PARSE_DONE;
        }
        if (!parse_header(line, request, &seen))
            return PARSE_BAD;
        request->headers.size = rest.text - request->headers.text;
    }
    return PARSE_MORE;
}

Strings http_header_lines(const HttpRequest *request)
{
    Strings lines = {0};
    for (Span rest = request->headers, line; take_line(&rest, &line);)
        strings_take(&lines, xstrndup(line.text, line.size));
    return lines;
}

const char *http_header_value(const char *line, const char *name)
{
    Span rest = {line, strlen(line)};
    if (!take_text(&rest, name) || !take_text(&rest, ":"))
        return NULL;
    take_while(&rest, BLANKS, true);
    return rest.text;
}

/* A query or a parameter could give the path's end another meaning. */
static bool is_git_fetch(const HttpRequest *request, const char *path, const Strings *headers)
{
    size_t types = 0, right = 0;
    FOR_EACH (line, headers) {
        const char *type = http_header_value(*line, "Content-Type");
        types += type != NULL;
        right += type && equal(type, "application/x-git-upload-pack-request");
    }
    return span_is(request->method, "POST") && ends_with(path, "/git-upload-pack") && !strpbrk(path, "?#;") &&
           types == 1 && right == 1;
}

/* The first request of a push is a GET. It is refused too, because git shows the reason only then. */
bool http_is_download(const HttpRequest *request)
{
    static const char *const changers[] = {"Upgrade", HTTP_METHOD_OVERRIDES};
    AUTO_FREE char *path = xstrndup(request->path.text, request->path.size);
    AUTO_STRINGS Strings headers = http_header_lines(request);
    FOR_EACH (line, &headers)
        for (size_t i = 0; i < COUNT(changers); i++)
            if (http_header_value(*line, changers[i]))
                return false;
    if (span_is(request->method, "GET") || span_is(request->method, "HEAD"))
        return !request->chunked && !request->body_size && !ends_with(path, "?service=git-receive-pack");
    return is_git_fetch(request, path, &headers);
}

void http_rewrite(const HttpRequest *request, const Target *to, const char *credentials, Buf *out)
{
    char authority[TARGET_TEXT_SIZE];
    const bool rooted = request->path.size && *request->path.text == '/';
    buf_format(out, "%.*s ", (int)request->method.size, request->method.text);
    if (to) {
        target_text(to, authority);
        if (to->port == HTTP_PORT)
            *strrchr(authority, ':') = '\0';
        buf_format(out, "http://%s", authority);
    }
    buf_format(out, "%s%.*s %.*s\r\n", rooted ? "" : "/", (int)request->path.size, request->path.text,
               (int)request->version.size, request->version.text);
    if (to && credentials)
        buf_format(out, "Proxy-Authorization: Basic %s\r\n", credentials);
    for (Span rest = request->headers, line; take_line(&rest, &line);)
        if (!take_text(&line, "Proxy-"))
            buf_format(out, "%.*s\r\n", (int)line.size, line.text);
    buf_text(out, "\r\n");
}

Parse http_parse_line(const char *bytes, size_t size, size_t *used, uint64_t *chunk_size)
{
    Span rest = {bytes, size}, line;
    if (!take_line(&rest, &line))
        return PARSE_MORE;
    *used = size - rest.size;
    if (*used != line.size + strlen("\r\n") || !is_printable(line))
        return PARSE_BAD;
    if (!chunk_size)
        return PARSE_DONE;
    const Span digits = take_while(&line, "0123456789abcdefABCDEF", true);
    take_while(&line, BLANKS, true);
    if (!digits.size || digits.size > CHUNK_DIGITS_MAX || (line.size && *line.text != ';'))
        return PARSE_BAD;
    *chunk_size = strtoull(digits.text, NULL, 16);
    return PARSE_DONE;
}

Parse http_parse_answer(const char *bytes, size_t size, size_t *used, unsigned *status)
{
    Span rest = {bytes, size}, line;
    if (!take_line(&rest, &line))
        return PARSE_MORE;
    if (!take_text(&line, "HTTP/1.1 ") && !take_text(&line, "HTTP/1.0 "))
        return PARSE_BAD;
    const Span digits = take_while(&line, "0123456789", true);
    if (digits.size != 3)
        return PARSE_BAD;
    *status = (unsigned)strtoul(digits.text, NULL, 10);
    while (take_line(&rest, &line)) {
        *used = size - rest.size;
        if (!line.size)
            return PARSE_DONE;
    }
    return PARSE_MORE;
}
