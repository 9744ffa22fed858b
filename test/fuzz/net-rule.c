#include <stdlib.h>

#include "net/filter.h"
#include "net/site_proxy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each line is a block, a destination and a proxy's URL. The index must find every rule that covers a destination. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings lines = split(text, "\n");
    Filter filter = {0};
    Error error;
    FOR_EACH (line, &lines) {
        SiteProxy proxy;
        Target target;
        filter_add(&filter, *line, false, RANK_USER, "here", &error);
        site_proxy_parse(*line, &proxy, &error);
        free(proxy.credentials);
        if (!target_parse(*line, &target))
            continue;
        FOR_EACH (rule, &filter.rules)
            if (!(*rule)->pattern.port && net_pattern_covers(&(*rule)->pattern, &target) &&
                filter_decide(&filter, &target).allowed)
                abort();
    }
    filter_free(&filter);
    return 0;
}
