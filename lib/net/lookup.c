#include "net/lookup.h"

#include <netdb.h>

/* A name that does not resolve here may do so behind a proxy or a jump host. */
Targets with_addresses(const Target *target)
{
    Targets all = {0};
    struct addrinfo *found = NULL;
    PUSH(&all, *target);
    if (!*target->name || getaddrinfo(target->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return all;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        Target copy = *target;
        copy.address = socket_address_host((const void *)each->ai_addr);
        copy.has_address = true;
        PUSH(&all, copy);
    }
    freeaddrinfo(found);
    return all;
}

bool filter_names_addresses(const Filter *filter)
{
    FOR_EACH (rule, &filter->rules)
        if ((*rule)->pattern.kind == MATCH_NETWORK && (*rule)->rank != RANK_SHIPPED)
            return true;
    return false;
}
