/* What this jail or an earlier one could have written, and so is neither run nor followed outside. */
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/system.h"
#include "paths/map.h"
#include "plan/parts.h"

static void note_writable(Plan *plan, const char *pattern)
{
    AUTO_STRINGS Strings paths = expand_glob(pattern);
    FOR_EACH (path, &paths) {
        AUTO_RESOLVED Resolved found = resolve(*path);
        if (view_planted_link(&plan->view, &found))
            continue;
        /* A writable home is a trust in the command; to distrust every link in it for ever would help nobody. */
        const bool holds_home = path_within(plan->home, found.path);
        strings_add(holds_home ? &plan->view.tainted_for_now : &plan->view.tainted, found.path);
        if (!holds_home)
            strings_add(&plan->writable, found.path);
    }
}

static void note_writable_lists(Plan *plan, const Entries *values)
{
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].grant == GRANT_WRITE && key_is_path(key))
            FOR_EACH (entry, &values[key])
                note_writable(plan, entry->text);
}

void plan_taint(Plan *plan)
{
    const Policy *policy = plan->policy;
    plan->view.tainted = writable_recall();
    strings_add(&plan->view.tainted, policy->project);
    strings_add(&plan->writable, policy->project);
    note_writable_lists(plan, policy->values);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            note_writable_lists(plan, agent->values);
    if (policy_choice(policy, KEY_HOME_ACCESS) == HOME_WRITE)
        strings_add(&plan->view.tainted_for_now, plan->home);
    if (!policy_bool(policy, KEY_PRIVATE_TMP)) {
        note_writable(plan, "/tmp");
        note_writable(plan, "/var/tmp");
    }
    if (!policy_bool(policy, KEY_PRIVATE_IPC))
        note_writable(plan, "/dev/shm");
}

void refuse_planted(const View *view, const char *path)
{
    AUTO_FREE char *whole = absolute_path(path);
    AUTO_RESOLVED Resolved found = resolve(whole);
    const char *link = view_planted_link(view, &found);
    if (link)
        die("%s leads through the link %s, which a jail could have made; if you mean %s, name that", path, link,
            found.path);
}

void refuse_planted_project(const Policy *policy)
{
    AUTO_STRINGS Strings tainted = writable_recall();
    FOR_EACH (name, &policy->followed)
        refuse_planted(&(View){.tainted = tainted}, *name);
}

bool plan_may_run_outside(const Plan *plan, const char *path)
{
    return *path == '/' && access(path, X_OK) == 0 && !is_dir(path) && !view_tainted(&plan->view, path);
}

char *plan_find_program(const Plan *plan, const char *name)
{
    const char *own = plan->request.env_is_ours ? env_get(&plan->request.env, "PATH") : env_nonempty("PATH");
    AUTO_FREE char *all = format("/usr/local/bin:/usr/bin:/bin:%s/bin:%s", prefix_dir(), own ? own : "");
    AUTO_STRINGS Strings dirs = split(all, ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (plan_may_run_outside(plan, path))
            return take_pointer(&path);
    }
    return NULL;
}
