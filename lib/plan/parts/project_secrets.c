/* Masks the files that the scan for PROJECT_SECRETS found. */
#include <string.h>

#include "base/path.h"
#include "plan/parts.h"

/* An admin's entry keeps its pins, and so does a file whose identity is of no use. */
static bool is_followed(const Survey *survey, const char *path)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, path);
    FOR_EACH (secret, &survey->secrets.report.found)
        if (secret->file.id.inode && !secret->is_admins && equal(secret->file.path, real))
            return true;
    return false;
}

void hide_project_secrets(const Policy *policy, const Survey *survey, Rules *rules)
{
    FOR_EACH (secret, &survey->found[FINDING_SECRET]) {
        const Entry *entry = &policy_list(policy, KEY_PROJECT_SECRETS)->items[secret->number];
        const bool is_free = !entry_is_admin(entry) && is_followed(survey, secret->subject);
        add_rule(rules, (Rule){.kind = RULE_SECRET,
                               .path = secret->subject,
                               .origin = entry->origin,
                               .why = "PROJECT_SECRETS",
                               .binding = entry_is_admin(entry),
                               .free_below = is_free ? strlen(survey->secrets.top) : 0,
                               .promise = entry_is_admin(entry) ? PROMISE_NONE : PROMISE_PROJECT_SECRETS});
    }
}
