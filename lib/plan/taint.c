/* What this jail or an earlier one could have written, and so is neither run nor followed outside. */
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "plan/parts.h"
#include "plan/patterns.h"
#include "plan/resolve.h"

static void note_writable(Plan *plan, const Entries *entries)
{
    FOR_EACH (entry, entries) {
        AUTO_STRINGS Strings paths = expand_glob(entry->text);
        FOR_EACH (path, &paths) {
            AUTO_RESOLVED Resolved found = resolve(*path);
            /* A writable home is a trust in the command; to distrust every link in it for ever would help nobody. */
            plan->home_is_granted |= path_within(plan->home, found.path);
            if (path_within(plan->home, found.path) || link_beneath(&found, &plan->view.tainted))
                continue;
            strings_add(&plan->view.tainted, found.path);
            strings_add(&plan->writable, found.path);
        }
    }
}

void plan_taint(Plan *plan)
{
    const Policy *policy = plan->policy;
    plan->view.tainted = writable_recall();
    strings_add(&plan->view.tainted, policy->project);
    strings_add(&plan->writable, policy->project);
    note_writable(plan, policy_list(policy, KEY_EXTRA_WRITABLE_PATHS));
    note_writable(plan, policy_list(policy, KEY_HOME_WRITABLE));
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            note_writable(plan, &agent->values[KEY_AGENT_STATE]);
    AUTO_STRINGS Strings shared = split(policy_bool(policy, KEY_PRIVATE_TMP) ? "" : "/tmp /var/tmp", " ");
    if (!policy_bool(policy, KEY_PRIVATE_IPC))
        strings_add(&shared, "/dev/shm");
    FOR_EACH (dir, &shared)
        note_writable(plan, &(Entries){&(Entry){.text = *dir}, 1});
}

void refuse_planted(const Strings *tainted, const char *path)
{
    AUTO_FREE char *whole = absolute_path(path);
    AUTO_RESOLVED Resolved found = resolve(whole);
    const char *link = link_beneath(&found, tainted);
    if (link)
        die("%s leads through the link %s, which a jail could have made; if you mean %s, name that", path, link,
            found.path);
}

void refuse_planted_project(const Policy *policy)
{
    AUTO_STRINGS Strings tainted = writable_recall();
    FOR_EACH (name, &policy->followed)
        refuse_planted(&tainted, *name);
}

bool plan_jail_could_write(const Plan *plan, const char *path)
{
    AUTO_STRINGS Strings open = split(policy_bool(plan->policy, KEY_PRIVATE_TMP) ? "" : "/tmp /var/tmp", " ");
    if (plan->home_is_granted || policy_choice(plan->policy, KEY_HOME_ACCESS) == HOME_WRITE)
        strings_add(&open, plan->home);
    AUTO_RESOLVED Resolved found = resolve(path);
    return view_tainted(&plan->view, path) || within_any(found.path, &open) || link_beneath(&found, &open);
}

bool plan_may_run_outside(const Plan *plan, const char *path)
{
    return *path == '/' && access(path, X_OK) == 0 && !is_dir(path) && !plan_jail_could_write(plan, path);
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
