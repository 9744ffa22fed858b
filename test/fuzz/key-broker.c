// sources: libexec/key-broker/request.c libexec/key-broker/client.c libexec/key-broker/secret.c
// sources: libexec/key-broker/aws.c libexec/key-broker/sigv4.c libexec/key-broker/answer.c
/* The key broker's reading of requests, and where it puts the key. */
#include <stdlib.h>
#include <string.h>

#include "../../libexec/key-broker/secret.h"
#include "base/files.h"
#include "credential/route.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* An accepted request has one framing, no line break in a header, and is allowed only below the route's prefix. */
static void check_request(const Request *request)
{
    unsigned framings = 0;
    FOR_EACH (line, &request->headers) {
        framings += http_header_value(*line, "Content-Length") || http_header_value(*line, "Transfer-Encoding");
        if (strpbrk(*line, "\r\n"))
            abort();
    }
    if (framings != request->has_body || (!request->chunked && request->body.size != request->length))
        abort();
    if (request->is_download && request->body.size && !ends_with(request->target, "/git-upload-pack"))
        abort();
    if (route_allows(&(Route){.prefix = "/api", .methods = *WORDS("GET", "POST:a/*"), .paths = *WORDS("!b/*")},
                     request->method, request->target) &&
        !starts_with(request->target, "/api"))
        abort();
}

/* The key goes in one header, and no header that is passed on keeps the stand-in. */
static void check_secret(Request *request)
{
    static const Route route = {.name = "lab", .stand_in = "STAND-IN", .header = ""};
    AUTO_SECRET Secret secret = {0};
    const char *line = stand_in_header(&route, request);
    if (!line || !secret_make(&route, xstrdup("made-up-key"), request, &secret, &(Error){0}))
        return;
    if (secret.headers.count != 1 || strpbrk(secret.headers.items[0], "\r\n") || !secret_replaces(&secret, line))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE const int input = memory_file(data, size);
    Client client = {.socket = input};
    Request request = {0};
    if (read_head(&client, &request) && read_body_ahead(&request, SIZE_MAX) && request.has_ended) {
        check_request(&request);
        client.tls = (SSL *)&client; /* only its presence counts from here on */
        check_secret(&request);
    }
    request_free(&request);
    buf_free(&client.input);
    return 0;
}
