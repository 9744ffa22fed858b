/* The home directory and the caches in it. */
#include "base/path.h"
#include "plan/parts.h"
#include "state/kept.h"

/* Setting HOME to another directory must not free the real home from the admin's HOME_ACCESS. */
static void bind_account_home(const Places *places, Rule home, Rules *rules)
{
    home.path = places->account_home;
    home.kind = home.kind == RULE_OWN ? RULE_EMPTY : home.kind;
    if (home.binding && !equal(places->account_home, places->home))
        add_rule(rules, home);
}

static void add_private_cache(const Policy *policy, const Places *places, const Entry *entry, Rules *rules)
{
    const char *home = policy->user.home;
    add_rule(rules, (Rule){.kind = RULE_OWN,
                           .path = entry->text,
                           .source = private_cache_dir(places->cache_dir, home, entry->text),
                           .writable = true,
                           .origin = entry->origin,
                           .why = "PRIVATE_CACHES"});
}

static void add_caches(const Policy *policy, const Survey *survey, Rules *rules)
{
    AUTO_RESOLVED Resolved found = resolve(rules->paths, survey->places.cache_dir);
    const char *link = planted_link(rules->paths, &found);
    if (link)
        die("the caches would be reached through the link %s, which a jail could have made; set CACHE_DIR", link);
    const char *last = found.links.count ? found.links.items[found.links.count - 1] : NULL;
    if (last && !path_type(rules->paths, last))
        die("the caches belong beneath %s, which is a link to nothing; make its target, remove it, or set CACHE_DIR",
            last);
    /* Without remapping, a private cache is a link in the temporary home. The real home has no room for one. */
    if (survey->backend->can_remap || survey->places.home_dir)
        FOR_EACH (entry, policy_list(policy, KEY_PRIVATE_CACHES))
            add_private_cache(policy, &survey->places, entry, rules);
}

void add_home(const Policy *policy, const Survey *survey, Rules *rules)
{
    static const RuleKind kinds[] = {
        [HOME_WRITE] = RULE_WRITE, [HOME_READ] = RULE_READ, [HOME_TMPWRITE] = RULE_OWN, [HOME_RESTRICTED] = RULE_OWN};
    const int access = policy_choice(policy, KEY_HOME_ACCESS);
    if (equal(survey->places.home, "/"))
        die("HOME is /, which cannot be replaced; set HOME to your own directory");
    Rule home = rule_for_key(policy, KEY_HOME_ACCESS, kinds[access], policy->user.home);
    home.binding &= access != HOME_WRITE;
    home.is_wide = true;
    home.source = survey->places.home_dir;
    home.writable = access == HOME_TMPWRITE;
    add_rule(rules, home);
    bind_account_home(&survey->places, home, rules);
    if (has_private_caches(policy))
        add_caches(policy, survey, rules);
    add_entries(survey, rules, &survey->system.account_secrets, KEY_SECRET_PATHS, RULE_SECRET);
    FOR_EACH (entry, policy_list(policy, KEY_HOME_READONLY))
        if (entry_is_admin(entry))
            add_entries(survey, rules, &(Entries){entry, 1}, KEY_HOME_READONLY, RULE_DENY);
}
