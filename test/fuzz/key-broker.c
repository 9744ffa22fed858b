// sources: libexec/key-broker/request.c
/* The key broker's reading of requests. */
#include <stdlib.h>
#include <string.h>

#include "../../libexec/key-broker/request.h"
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
    if (route_allows(&(Route){.prefix = "/api"}, request->method, request->target) &&
        !starts_with(request->target, "/api"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE const int input = memory_file(data, size);
    Client client = {.socket = input};
    Request request = {0};
    if (read_head(&client, &request) && read_body(&client, &request))
        check_request(&request);
    request_free(&request);
    buf_free(&client.input);
    return 0;
}
