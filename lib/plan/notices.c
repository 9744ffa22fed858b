/* What the phases have to tell the user. */
#include <stdarg.h>
#include <stdio.h>

#include "plan/parts.h"

void notice(Notices *notices, const char *pattern, ...)
{
    Error message;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(message.text, sizeof message.text, pattern, arguments);
    va_end(arguments);
    strings_add_once(&notices->warnings, message.text);
}

bool is_first_time(const Survey *survey, Notices *notices, const char *topic)
{
    if (strings_have(&survey->told, topic))
        return false;
    strings_add(&notices->topics, topic);
    return true;
}

static void cannot_enforce(const Backend *backend, Notices *notices, const char *asked, bool binds, const char *outcome)
{
    if (binds)
        die("%s cannot be enforced by %s (%s), so nothing was run; use another back end, or ask your admin", asked,
            backend->name, outcome);
    notice(notices, "%s cannot be enforced by %s: %s", asked, backend->name, outcome);
}

void cannot_enforce_rule(const Backend *backend, Notices *notices, const Rule *rule, const char *outcome)
{
    AUTO_FREE char *asked = rule_text(rule);
    cannot_enforce(backend, notices, asked, !rule_grants(rule) && (rule->binding || rule->origin.layer == LAYER_ADMIN),
                   outcome);
}

void cannot_enforce_key(const Policy *policy, const Backend *backend, Notices *notices, KeyId key, PromiseId promise)
{
    const Entry *entry = policy_entry(policy, key);
    AUTO_FREE char *origin = origin_text(entry->origin);
    AUTO_FREE char *asked = format("%s (%s)", keys[key].name, origin);
    if (entry->origin.layer >= LAYER_ADMIN || policy->admin_set[key])
        cannot_enforce(backend, notices, asked, policy->admin_set[key], promises[promise].lack);
    notices->lacks[promise] = true;
}

char *plan_weakness(const Plan *plan)
{
    AUTO_STRINGS Strings clauses = {0};
    for (PromiseId id = 0; id < PROMISE_COUNT; id++)
        if (plan->notices.lacks[id])
            strings_add(&clauses, promises[id].lack);
    return clauses.count ? strings_join(&clauses, "; ") : NULL;
}
