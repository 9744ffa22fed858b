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
    HTTP_TOO_EARLY, /* so far it could be anything, and no server could act on it */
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
    size_t size; /* of the head */
    Span method, version, headers;
    Span target;      /* as it was sent */
    Span path;        /* the target without its scheme and authority */
    Target authority; /* of CONNECT or an absolute URL, with its port; else it has no host */
    Target host;      /* of the Host header, if any */
    uint64_t body_size;
    bool has_body; /* a Content-Length or Transfer-Encoding header is present, even if the body is empty */
    bool chunked, upgrade, connect, plain_url;
} HttpRequest;

Parse http_parse_request(const char *bytes, size_t size, HttpRequest *request);
/* Ignores case. */
bool span_is(Span span, const char *text);

/* A copy of each header as "Name: value", without its line ending. */
Strings http_header_lines(const HttpRequest *request);
/* The value in such a line if the header has that name, in any case. Otherwise NULL. */
const char *http_header_value(const char *line, const char *name);

/* The head without its Proxy- headers, for the server itself, or if `to` is given for a proxy that leads there. */
void http_rewrite(const HttpRequest *request, const Target *to, const char *credentials, Buf *out);

/* The line before a chunk, or with `chunk_size` NULL any one line. `used` includes the CRLF. */
Parse http_parse_line(const char *bytes, size_t size, size_t *used, uint64_t *chunk_size);

/* A proxy's answer to CONNECT. */
Parse http_parse_answer(const char *bytes, size_t size, size_t *used, unsigned *status);
