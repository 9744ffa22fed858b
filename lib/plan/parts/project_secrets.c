/* Masks the files that the scan for PROJECT_SECRETS found. */
#include "plan/parts.h"

void hide_project_secrets(const Policy *policy, const Survey *survey, Rules *rules)
{
    FOR_EACH (secret, &survey->found[FINDING_SECRET]) {
        const Entry *entry = &policy_list(policy, KEY_PROJECT_SECRETS)->items[secret->number];
        add_rule(rules, (Rule){.kind = RULE_SECRET,
                               .path = secret->subject,
                               .origin = entry->origin,
                               .why = "PROJECT_SECRETS",
                               .binding = entry_is_admin(entry),
                               .promise = entry_is_admin(entry) ? PROMISE_NONE : PROMISE_PROJECT_SECRETS});
    }
}
