/* Our own programs, configuration, state and caches, which no jail may write. */
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "draft/draft.h"
#include "paths/map.h"
#include "plan/parts.h"
#include "state/places.h"

static void hide_ours(Plan *plan, const char *path)
{
    view_add(&plan->view, (Rule){.kind = RULE_HIDE, .path = path, .why = "agent-sandbox's own files", .binding = true});
}

static bool may_be_writable(const Plan *plan, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    FOR_EACH (rule, &plan->view.rules) {
        AUTO_FREE char *granted = rule->kind == RULE_WRITE ? realpath(rule->path, NULL) : NULL;
        if (granted && path_within(found.path, granted))
            return true;
    }
    return false;
}

/* No mount can protect a link. In a writable home such links are too usual to refuse. */
static void refuse_replaceable(Plan *plan, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    const char *link = link_beneath(&found, &plan->writable);
    if (link)
        die("the jail could replace the link %s, and with it our own files; grant less, or put the real thing there",
            link);
    FOR_EACH (other, &found.links) {
        AUTO_FREE char *dir = path_parent(*other);
        if (path_within(dir, plan->home) && may_be_writable(plan, dir))
            plan_warn(plan, "the jail can replace the link %s, and with it our own files for later runs", *other);
    }
}

/* Both where the environment puts it and where it is by default, as the next launch may have another environment. */
static void protect_user_dir(Plan *plan, char *current, const char *in_home, bool hide)
{
    AUTO_FREE char *chosen = current;
    AUTO_FREE char *usual = format("%s/%s/agent-sandbox", plan->policy->user.account_home, in_home);
    const char *const dirs[] = {chosen, equal(chosen, usual) ? NULL : usual, NULL};
    for (const char *const *dir = dirs; *dir; dir++) {
        refuse_replaceable(plan, *dir);
        if (!exists(*dir) && may_be_writable(plan, *dir))
            view_make_dir(&plan->view, *dir);
        if (hide)
            hide_ours(plan, *dir);
        else
            view_rule(&plan->view, RULE_DENY, *dir, "agent-sandbox's configuration");
    }
}

static void add_installation(Plan *plan)
{
    static const char *const parts[] = {"libexec/agent-sandbox", "share/agent-sandbox",
                                        "share/modulefiles/agent-sandbox", "bin/agent-sandbox",
                                        "bin/agent-sandbox-ctl"};
    for (size_t i = 0; i < COUNT(parts); i++) {
        AUTO_FREE char *path = path_join(prefix_dir(), parts[i]);
        if (i == 0)
            view_rule(&plan->view, RULE_READ, path, "agent-sandbox's programs");
        view_rule(&plan->view, RULE_DENY, path, "agent-sandbox's programs");
    }
}

void plan_our_files(Plan *plan)
{
    View *view = &plan->view;
    add_installation(plan);
    FOR_EACH (path, &plan->policy->config_paths) {
        if (!exists(*path) || path_within(*path, prefix_dir()))
            continue;
        refuse_replaceable(plan, *path);
        view_rule(view, RULE_DENY, *path, "agent-sandbox's configuration");
    }
    protect_user_dir(plan, user_config_dir(), ".config", false);
    protect_user_dir(plan, user_state_dir(), ".local/state", true);
    protect_user_dir(plan, user_cache_dir(), ".cache", true);
    if (policy_text(plan->policy, KEY_CACHE_DIR) && plan->cache_dir) {
        AUTO_FREE char *all_projects = path_parent(plan->cache_dir);
        plan_note_use(plan, "CACHE_DIR", policy_entry(plan->policy, KEY_CACHE_DIR), ACCESS_WRITE);
        view_make_dir(view, all_projects);
        hide_ours(plan, all_projects);
    }
    if (policy_text(plan->policy, KEY_DRAFT_DIR)) {
        AUTO_FREE char *drafts = drafts_dir(plan->policy);
        if (plan->request.draft_tree)
            plan_note_use(plan, "DRAFT_DIR", policy_entry(plan->policy, KEY_DRAFT_DIR), ACCESS_WRITE);
        view_make_dir(view, drafts);
        hide_ours(plan, drafts);
    }
    hide_ours(plan, usual_runtime_dir());
    hide_ours(plan, plan->run_dir);
    view_add(view, (Rule){.kind = RULE_OWN,
                          .path = JAIL_RUN_DIR,
                          .source = plan->shared_dir,
                          .why = "this run's files",
                          .binding = true});
}
