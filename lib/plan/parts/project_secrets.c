/* Masks the files that the scan for PROJECT_SECRETS found. */
#include "base/path.h"
#include "plan/parts.h"

/* Git would commit an empty mask as the file's new content, so a tracked file gets one that cannot be read. */
static const char *mask_for(const Survey *survey, const char *path, Notices *notices)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, path);
    if (tracking_of(survey, real) != TRACKED)
        return NULL;
    notice(notices,
           "git tracks %s, which PROJECT_SECRETS hides, so git cannot add it; if it is no secret, grant it with --rw",
           real);
    return path_join(survey->places.shared_dir, "closed");
}

void hide_project_secrets(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    FOR_EACH (secret, &survey->found[FINDING_SECRET]) {
        const Entry *entry = &policy_list(policy, KEY_PROJECT_SECRETS)->items[secret->number];
        add_rule(rules, (Rule){.kind = RULE_SECRET,
                               .path = secret->subject,
                               .origin = entry->origin,
                               .why = "PROJECT_SECRETS",
                               .source = mask_for(survey, secret->subject, notices),
                               .binding = entry_is_admin(entry),
                               .promise = entry_is_admin(entry) ? PROMISE_NONE : PROMISE_PROJECT_SECRETS});
    }
}
