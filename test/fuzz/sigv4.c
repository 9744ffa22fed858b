/* A request from the jail: its target on the first line, and then its headers. */
// sources: libexec/key-broker/sigv4.c
// libs: -lcrypto
#include "../../libexec/key-broker/sigv4.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size), *target = xstrndup(text, strcspn(text, "\n"));
    AUTO_STRINGS Strings headers = split(text + strlen(target), "\n");
    Error error;
    (void)sigv4_is_by(text, "stand-in");
    if (sigv4_sign("id:secret:token", &(SignedRequest){"POST", target, "host", "hash"}, &headers, &error) &&
        !sigv4_is_by(headers.items[headers.count - 1] + strlen("Authorization: "), "id"))
        abort();
    return 0;
}
