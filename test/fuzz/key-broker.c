// sources: libexec/key-broker/request.c
/* The key broker's reading of requests. */
#include <stdlib.h>

#include "../../libexec/key-broker/request.h"
#include "base/files.h"
#include "credential/route.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE const int input = memory_file(data, size);
    Client client = {.socket = input};
    Request request = {0};
    if (read_head(&client, &request) && read_body(&client, &request) &&
        route_allows(&(Route){.prefix = "/api"}, request.method, request.target) &&
        !starts_with(request.target, "/api"))
        abort();
    request_free(&request);
    buf_free(&client.input);
    return 0;
}
