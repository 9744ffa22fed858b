#include "plan/backend.h"

#include "view/claims.h"

static void report(Plan *plan, const char *asked, bool binds, const char *outcome)
{
    if (binds)
        die("%s cannot be enforced by %s (%s), so nothing was run; use another back end, or ask your admin", asked,
            plan->backend->name, outcome);
    plan_warn(plan, "%s cannot be enforced by %s: %s", asked, plan->backend->name, outcome);
}

void backend_cannot(Plan *plan, const Rule *rule, const char *outcome)
{
    AUTO_FREE char *asked = rule_text(rule);
    report(plan, asked, !rule_grants(rule) && (rule->binding || rule->origin.layer == LAYER_ADMIN), outcome);
}

void backend_lacks(Plan *plan, PromiseId promise)
{
    plan->lacks[promise] = true;
}

void backend_cannot_set(Plan *plan, KeyId key, PromiseId promise)
{
    const Entry *entry = policy_entry(plan->policy, key);
    AUTO_FREE char *origin = origin_text(entry->origin);
    AUTO_FREE char *asked = format("%s (%s)", keys[key].name, origin);
    if (entry->origin.layer >= LAYER_ADMIN || plan->policy->admin_set[key])
        report(plan, asked, plan->policy->admin_set[key], promises[promise].lack);
    backend_lacks(plan, promise);
}
