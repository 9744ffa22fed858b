#include <stdlib.h>

#include "http/request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What a site proxy is sent must be one request, for the host that was judged, with the same body. */
static void check_rewrite(const HttpRequest *request)
{
    const Target to = target_named("judged.test", 81);
    AUTO_BUF Buf head = {0};
    HttpRequest again;
    http_rewrite(request, &to, "c2VjcmV0", &head);
    if (http_parse_request(head.data, head.size, &again) != PARSE_DONE || again.size != head.size ||
        !equal(again.authority.name, to.name) || !equal(again.host.name, request->host.name) ||
        again.body_size != request->body_size || again.chunked != request->chunked)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    HttpRequest request;
    size_t used = 0;
    uint64_t chunk_size;
    unsigned status;
    const HttpLook look = http_recognise(bytes, size);
    if (http_parse_request(bytes, size, &request) == PARSE_DONE && !request.connect) {
        if (look != HTTP_YES)
            abort();
        check_rewrite(&request);
    }
    http_parse_line(bytes, size, &used, &chunk_size);
    http_parse_answer(bytes, size, &used, &status);
    if (used > size)
        abort();
    return 0;
}
