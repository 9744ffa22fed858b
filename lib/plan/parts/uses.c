/* Host paths that reach the jail under another name, such as the note. The admin's blocks hold for them too. */
#include "plan/parts.h"

/* Callers pass ACCESS_MASKED for the key broker's files. Those never enter the jail, so SECRET_PATHS allows them. */
static void check_use(const Survey *survey, const View *view, const char *why, const Entry *entry, Access access)
{
    if (!entry || !entry_is_users(entry))
        return;
    AUTO_FREE char *real = resolve_path(&survey->paths, entry->text);
    const Rule *rule = view_forbids(view, real, access);
    if (rule && rule->origin.layer == LAYER_ADMIN && (access != ACCESS_MASKED || rule->kind != RULE_SECRET))
        die("%s (%s) cannot use %s, because the admin's %s covers it; name a path elsewhere", why,
            origin_text(entry->origin), entry->text, rule_text(rule));
}

void check_uses(const Policy *policy, const Survey *survey, const View *view)
{
    const Request *request = &survey->request;
    FOR_EACH (source, &survey->keys.sources)
        if (source->is_from_file)
            check_use(survey, view, "SOURCE_FILE", source->credential->values[KEY_SOURCE_FILE].items, ACCESS_MASKED);
    check_use(survey, view, "SANDBOX_NOTE", policy_entry(policy, KEY_SANDBOX_NOTE), ACCESS_READ);
    if (request->env_file)
        check_use(survey, view, "--env-file", &(Entry){request->env_file, {LAYER_OPTION, "an option", 0}}, ACCESS_READ);
    check_use(survey, view, "STATE_DIR", policy_entry(policy, KEY_STATE_DIR), ACCESS_WRITE);
    if (has_private_caches(policy))
        check_use(survey, view, "CACHE_DIR", policy_entry(policy, KEY_CACHE_DIR), ACCESS_WRITE);
    if (request->draft_tree)
        check_use(survey, view, "DRAFT_DIR", policy_entry(policy, KEY_DRAFT_DIR), ACCESS_WRITE);
}
