// sources: libexec/gate/socks.c
#include <stdlib.h>

#include "../../libexec/gate/socks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SocksMessage message;
    if (socks_parse_greeting(data, size, &message) == PARSE_DONE && message.size > size)
        abort();
    if (socks_parse_request(data, size, &message) == PARSE_DONE && (message.size > size || !has_host(&message.target)))
        abort();
    return 0;
}
