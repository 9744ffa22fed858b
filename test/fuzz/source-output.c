// sources: libexec/key-broker/token.c
/* The key broker's reading of what a SOURCE_COMMAND prints. */
#include <stdlib.h>

#include "../../libexec/key-broker/token.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A key goes into a header, so it must not have a line break. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *output = xstrndup((const char *)data, size);
    const Token token = token_parse(output);
    if (strpbrk(token.key, "\r\n") || token.lifetime_ms < -1)
        abort();
    free(token.key);
    return 0;
}
