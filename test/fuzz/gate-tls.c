// sources: libexec/gate/tls.c
#include <stdlib.h>

#include "../../libexec/gate/tls.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* How the bytes arrive must not change the name that is judged. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Target whole, early;
    const Parse outcome = tls_parse_hello(data, size, &whole), earlier = tls_parse_hello(data, size / 2, &early);
    if (earlier != PARSE_MORE && (earlier != outcome || !equal(early.name, whole.name)))
        abort();
    if (outcome == PARSE_DONE && tls_recognise(data, size) != PARSE_DONE)
        abort();
    return 0;
}
