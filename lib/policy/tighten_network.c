/* What a [partition] or [data] section does to the hosts and the key broker's routes that a jail can reach. */
#include <stdlib.h>

#include "policy/filter.h"
#include "policy/internal.h"

static bool allows_port(const Filter *filter, const NetPattern *pattern, uint16_t port)
{
    Target target = target_named(pattern->name ? pattern->name : "any.invalid", port);
    target.has_address = pattern->kind == MATCH_NETWORK;
    target.address = pattern->network;
    target.udp = pattern->udp;
    return filter_decide(filter, &target).allowed;
}

/* Whether the filter allows all that the exception names. A glob is tried as a name, which only a wider glob matches.
 */
static bool allows(const Filter *filter, const Entry *exception, bool minds_udp)
{
    NetPattern pattern = {0};
    bool allowed = net_pattern_parse(exception->text, true, &pattern, &(Error){0});
    pattern.udp &= minds_udp;
    allowed = allowed && allows_port(filter, &pattern, pattern.port);
    FOR_EACH (rule, &filter->rules)
        if (!pattern.port && (*rule)->pattern.kind != MATCH_ANY && (*rule)->pattern.port)
            allowed = allowed && allows_port(filter, &pattern, (*rule)->pattern.port);
    free(pattern.name);
    return allowed;
}

/* The jail gets the blocks of both sides, and those exceptions of each that the other side allows anyway. */
void restrict_hosts(const Tightening *by)
{
    const KeyId except = KEY_NETWORK_BLOCKLIST_EXCEPT;
    Filter before = network_filter(by->policy->values), own = network_filter(by->restriction->values);
    Tightening of_exceptions = *by;
    of_exceptions.key = except;
    Entries kept = {0};
    FOR_EACH (entry, policy_list(by->policy, except)) {
        if (allows(&own, entry, false))
            PUSH(&kept, *entry);
        else if (entry->origin.layer == LAYER_OPTION)
            note_tightened(&of_exceptions, entry, "no such host");
    }
    FOR_EACH (entry, &by->restriction->values[except])
        if (!has_as_firm(&kept, entry) && allows(&before, entry, true) &&
            !policy_lock_against(by->policy, except, entry))
            PUSH(&kept, *entry);
    by->policy->values[except] = kept;
    add_protections(by);
    filter_free(&before);
    filter_free(&own);
}

/* A section may switch a route on, because its jails often have no other. The site or the user may have declined. */
static bool may_name(const Policy *policy, const Entry *route)
{
    const Entries *named = policy_list(policy, KEY_CREDENTIALS);
    return (policy->takes_routes || entries_have(named, route->text)) && !has_as_firm(named, route) &&
           !policy->admin_isolates && !entries_name_key(policy_list(policy, KEY_LOCKED), KEY_CREDENTIALS);
}

void restrict_routes(const Tightening *by)
{
    AUTO_FREE char *title = section_title(by->restriction->kind, by->restriction->name);
    AUTO_FREE char *line = origin_text(by->rule);
    FOR_EACH (credential, &by->policy->credentials)
        if (!credential->objection && !entries_have(by->bound, credential->name))
            credential->objection = format("CREDENTIALS does not name it under %s (%s)", title, line);
    FOR_EACH (route, by->bound)
        if (may_name(by->policy, route))
            PUSH(&by->policy->values[KEY_CREDENTIALS], *route);
}
