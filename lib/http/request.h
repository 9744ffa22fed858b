/* HTTP/1 requests. Whatever two servers might frame differently is malformed here. */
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
    Span method, path, version, headers;
    Target authority; /* of CONNECT or an absolute URL, with its port; else it has no host */
    Target host;      /* of the Host header, if any */
    uint64_t body_size;
    bool chunked, upgrade, connect, plain_url;
} HttpRequest;

Parse http_parse_request(const char *bytes, size_t size, HttpRequest *request);
bool span_is(Span span, const char *text);

/* The head without its Proxy- headers, for the server itself, or if `to` is given for a proxy that leads there. */
void http_rewrite(const HttpRequest *request, const Target *to, const char *credentials, Buf *out);

/* The line before a chunk, or with `chunk_size` NULL any one line. `used` includes the CRLF. */
Parse http_parse_line(const char *bytes, size_t size, size_t *used, uint64_t *chunk_size);

/* A proxy's answer to CONNECT. */
Parse http_parse_answer(const char *bytes, size_t size, size_t *used, unsigned *status);
