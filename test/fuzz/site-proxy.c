/* A proxy's URL, and the same words as a no_proxy list. */
#include <stdlib.h>

#include "net/site_proxy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings words = split(text, ",");
    SiteProxy proxy = {0};
    Error error;
    if (words.count && site_proxy_parse(words.items[0], &proxy, &error))
        (void)no_proxy_covers(&words, &proxy.where);
    free(proxy.credentials);
    return 0;
}
