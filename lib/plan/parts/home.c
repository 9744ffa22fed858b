/* The home directory and the caches in it. */
#include <stdlib.h>

#include "base/path.h"
#include "paths/map.h"
#include "plan/parts.h"
#include "state/places.h"

/* HOME can be set to anything, and the account's own secrets must stay hidden when it is. */
static void hide_account_secrets(Plan *plan)
{
    const User *user = &plan->policy->user;
    Entries twins = {0};
    FOR_EACH (entry, policy_list(plan->policy, KEY_SECRET_PATHS))
        if (path_beneath(entry->text, user->home))
            PUSH(&twins, (Entry){path_join(user->account_home, path_relative(entry->text, user->home)), entry->origin});
    FOR_EACH (agent, &plan->policy->agents)
        for (KeyId key = KEY_AGENT_STATE; key <= KEY_AGENT_STATE_FILES; key++)
            FOR_EACH (entry, &agent->values[key])
                if (!agent->active && path_beneath(entry->text, user->home))
                    PUSH(&twins,
                         (Entry){path_join(user->account_home, path_relative(entry->text, user->home)), entry->origin});
    plan_add_entries(plan, &twins, KEY_SECRET_PATHS, RULE_SECRET);
    free(twins.items);
}

/* Nor does another HOME free the real one from the admin's HOME_ACCESS. */
static void bind_account_home(Plan *plan, Rule home)
{
    AUTO_RESOLVED Resolved real = resolve(plan->policy->user.account_home);
    home.path = real.path;
    home.kind = home.kind == RULE_OWN ? RULE_EMPTY : home.kind;
    if (home.binding && !equal(real.path, plan->home))
        view_add(&plan->view, home);
}

static void add_caches(Plan *plan)
{
    const Policy *policy = plan->policy;
    const char *chosen = policy_text(policy, KEY_CACHE_DIR);
    AUTO_FREE char *base = chosen ? path_join(chosen, "agent-sandbox") : user_cache_dir();
    AUTO_FREE char *key = project_key(policy->project);
    plan->cache_dir = format("%s/projects/%s", base, key);
    AUTO_RESOLVED Resolved found = resolve(plan->cache_dir);
    const char *link = view_planted_link(&plan->view, &found);
    if (link)
        die("the caches would be reached through the link %s, which a jail could have made; set CACHE_DIR", link);
    FOR_EACH (entry, policy_list(policy, KEY_PRIVATE_CACHES)) {
        AUTO_FREE char *name = replaced(
            path_within(entry->text, policy->user.home) ? path_relative(entry->text, policy->user.home) : entry->text,
            "/", "%");
        view_add(&plan->view, (Rule){.kind = RULE_OWN,
                                     .path = entry->text,
                                     .source = path_join(plan->cache_dir, name),
                                     .writable = true,
                                     .origin = entry->origin,
                                     .why = "PRIVATE_CACHES"});
    }
    plan_add_entries(plan, policy_list(policy, KEY_SHARED_CACHES), KEY_SHARED_CACHES, RULE_READ);
}

void plan_home(Plan *plan)
{
    const Policy *policy = plan->policy;
    const int access = policy_choice(policy, KEY_HOME_ACCESS);
    Rule home = plan_rule_for(plan, KEY_HOME_ACCESS,
                              access == HOME_WRITE  ? RULE_WRITE
                              : access == HOME_READ ? RULE_READ
                                                    : RULE_OWN,
                              policy->user.home);
    home.binding &= access != HOME_WRITE;
    if (equal(plan->home, "/"))
        die("HOME is /, which cannot be replaced; set HOME to your own directory");
    if (home.kind == RULE_OWN) {
        home.source = plan->home_dir = path_join(plan->run_dir, "home");
        home.writable = access == HOME_TMPWRITE;
    }
    view_add(&plan->view, home);
    bind_account_home(plan, home);
    if (access == HOME_TMPWRITE || access == HOME_READ)
        add_caches(plan);
    if (!equal(policy->user.home, policy->user.account_home))
        hide_account_secrets(plan);
    FOR_EACH (entry, policy_list(policy, KEY_HOME_READONLY))
        if (entry_is_admin(entry))
            plan_add_entries(plan, &(Entries){(Entry[]){*entry}, 1}, KEY_HOME_READONLY, RULE_DENY);
}
