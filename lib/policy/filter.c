#include "policy/filter.h"

static Rank rank_of(Origin origin)
{
    return origin.layer == LAYER_ADMIN ? RANK_ADMIN : origin.layer < LAYER_ADMIN ? RANK_SHIPPED : RANK_USER;
}

void filter_add_entries(Filter *filter, const Entries *entries, bool are_exceptions)
{
    FOR_EACH (entry, entries) {
        AUTO_FREE char *origin = origin_text(entry->origin);
        Error error;
        if (!filter_add(filter, entry->text, are_exceptions, rank_of(entry->origin), origin, &error))
            die("%s: %s", origin, error.text);
    }
}

Filter network_filter(const Entries *values)
{
    Filter filter = {0};
    filter_add_entries(&filter, &values[KEY_NETWORK_BLOCKLIST], false);
    filter_add_entries(&filter, &values[KEY_NETWORK_BLOCKLIST_EXCEPT], true);
    return filter;
}
