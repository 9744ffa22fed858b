#include "policy/filter.h"

#include "policy/internal.h"

static Rank rank_of(Origin origin)
{
    return origin.layer == LAYER_ADMIN ? RANK_ADMIN : origin.layer < LAYER_ADMIN ? RANK_SHIPPED : RANK_USER;
}

static NetRule *add(Filter *filter, const Entry *entry, bool is_exception)
{
    AUTO_FREE char *origin = origin_text(entry->origin);
    Error error;
    NetRule *rule = filter_add(filter, entry->text, is_exception, rank_of(entry->origin), origin, &error);
    if (!rule)
        die("%s: %s", origin, error.text);
    return rule;
}

void filter_add_entries(Filter *filter, const Entries *entries, bool are_exceptions)
{
    FOR_EACH (entry, entries)
        add(filter, entry, are_exceptions);
}

Filter network_filter(const Policy *policy)
{
    static const KeyId lists[] = {KEY_NETWORK_BLOCKLIST, KEY_NETWORK_BLOCKLIST_EXCEPT};
    Filter filter = {0};
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH (entry, policy_list(policy, lists[i]))
            if (!is_from_restriction(policy, lists[i], entry))
                add(&filter, entry, lists[i] == KEY_NETWORK_BLOCKLIST_EXCEPT);
    FOR_EACH (restriction, &policy->restrictions) {
        const unsigned set = filter.last_set + 1;
        for (size_t i = 0; restriction->reason && i < COUNT(lists); i++)
            FOR_EACH (entry, &restriction->values[lists[i]])
                filter_put_in_set(&filter, add(&filter, entry, lists[i] == KEY_NETWORK_BLOCKLIST_EXCEPT), set);
    }
    return filter;
}
