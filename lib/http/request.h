/*
 * The HTTP/1 parser of the gate and the key broker. Its input comes from the jail. A request that two servers might
 * frame differently, such as one with two Content-Length headers, is rejected, because it could smuggle in a second
 * request that was never checked.
 */
#pragma once

#include "base/text.h"
#include "net/address.h"
#include "net/parse.h"

typedef enum {
    HTTP_NO,
    HTTP_TOO_EARLY, /* too few bytes to tell, and too few for a server to act on */
    HTTP_LIKELY,    /* a method and the start of a URL */
    HTTP_YES,
} HttpLook;

HttpLook http_recognise(const char *bytes, size_t size);

typedef struct {
    const char *text;
    size_t size;
} Span;

/* The spans point into the parsed bytes. */
typedef struct {
    size_t size; /* of the head, including its empty line */
    Span method, version, headers;
    Span target;      /* as it was sent */
    Span path;        /* the target without its scheme and authority */
    Target authority; /* from CONNECT or an absolute URL, with its port; otherwise it has no host */
    Target host;      /* of the Host header, if any */
    uint64_t body_size;
    bool has_body; /* a Content-Length or Transfer-Encoding header is present, even if the body is empty */
    bool chunked, upgrade, connect, plain_url;
} HttpRequest;

Parse http_parse_request(const char *bytes, size_t size, HttpRequest *request);
/* Ignores case. */
bool span_is(Span span, const char *text);

/* Headers that make a server take a request for one with another method. */
#define HTTP_METHOD_OVERRIDES "X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override"
/* Whether it is a GET or HEAD with no body, or a step of a git fetch, and cannot turn into anything else. */
bool http_is_download(const HttpRequest *request);

/* A copy of each header as "Name: value", without its line ending. */
Strings http_header_lines(const HttpRequest *request);
/* The value in such a line if the header has that name, in any case. Otherwise NULL. */
const char *http_header_value(const char *line, const char *name);

/*
 * Writes the head without its Proxy- headers. If `to` is NULL the result is for the server itself. Otherwise it is for
 * a site proxy, with an absolute URL for `to` and with the proxy's `credentials`, if any.
 */
void http_rewrite(const HttpRequest *request, const Target *to, const char *credentials, Buf *out);

/* Parses a chunk's size line or, if `chunk_size` is NULL, any one line. `used` includes the CRLF. */
Parse http_parse_line(const char *bytes, size_t size, size_t *used, uint64_t *chunk_size);

/* Parses the head of a site proxy's response to CONNECT. */
Parse http_parse_answer(const char *bytes, size_t size, size_t *used, unsigned *status);
