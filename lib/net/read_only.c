#include "net/read_only.h"

const NetRule *read_only_rule(const Filter *hosts, const Target *target, bool has_key)
{
    const NetRule *found = NULL;
    FOR_EACH (each, &hosts->rules) {
        const NetRule *rule = *each;
        const bool is_spared = has_key && rule->pattern.kind == MATCH_ANY && rule->rank != RANK_ADMIN;
        if (!is_spared && (!rule->pattern.port || !target->port || rule->pattern.port == target->port) &&
            net_pattern_covers(&rule->pattern, target) && (!found || rule->rank > found->rank))
            found = rule;
    }
    return found;
}

char *read_only_reason(const NetRule *rule, const Target *target)
{
    char text[TARGET_TEXT_SIZE];
    return format("%s takes only GET, HEAD and git fetches, by the %sentry %s in NETWORK_READ_ONLY (%s). This is "
                  "policy, not a passing fault",
                  target_text(target, text), rule->rank == RANK_ADMIN ? "admin's " : "", rule->text, rule->origin);
}

char *read_only_fix(const NetRule *rule)
{
    return format("To allow it, the %s can remove %s from NETWORK_READ_ONLY",
                  rule->rank == RANK_ADMIN ? "admin" : "user", rule->text);
}
