#include "credential/registries.h"

#include <stdlib.h>

static Registry *find_or_add(Registries *registries, const char *host, const char *secret, bool is_basic)
{
    FOR_EACH (known, &registries->list)
        if (equal(known->host, host) && equal(known->secret, secret) && known->is_basic == is_basic)
            return known;
    PUSH(&registries->list, (Registry){.host = xstrdup(host), .secret = xstrdup(secret), .is_basic = is_basic});
    return &registries->list.items[registries->list.count - 1];
}

Registry *registry_for(Registries *registries, const char *host, const char *path, const char *secret, bool is_basic)
{
    Registry *registry = find_or_add(registries, host, secret, is_basic);
    AUTO_BUF Buf pattern = {0};
    for (const char *at = path; *at; at++)
        buf_format(&pattern, "%s%c", strchr("\\*?[", *at) ? "\\" : "", *at);
    buf_text(&pattern, ends_with(path, "/") ? "*" : "/*");
    strings_add_once(&registry->paths, pattern.data);
    return registry;
}

void registries_free(Registries *registries)
{
    FOR_EACH (registry, &registries->list) {
        Strings *const lists[] = {&registry->paths, &registry->variables, &registry->env, &registry->lines,
                                  &registry->urls};
        for (size_t i = 0; i < COUNT(lists); i++)
            strings_free(lists[i]);
        free(registry->host);
        free(registry->secret);
    }
    free(registries->list.items);
    strings_free(&registries->plain_hosts);
    strings_free(&registries->authorities);
}
