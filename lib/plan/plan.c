/* What the parts of a plan share. */
#include "plan/plan.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "plan/claims.h"

void plan_warn(Plan *plan, const char *pattern, ...)
{
    Error message;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(message.text, sizeof message.text, pattern, arguments);
    va_end(arguments);
    strings_add_once(&plan->warnings, message.text);
}

bool plan_is_first_time(Plan *plan, const char *topic)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *told = format("%s/told/%s", state, topic);
    if (exists(told))
        return false;
    strings_add(&plan->to_remember, told);
    return true;
}

void plan_refuse_planted(const Plan *plan, const char *path)
{
    AUTO_FREE char *whole = absolute_path(path);
    AUTO_RESOLVED Resolved found = resolve(whole);
    const char *link = link_beneath(&found, &plan->view.tainted);
    if (link)
        die("%s leads through the link %s, which a jail could have made; if you mean %s, name that", path, link,
            found.path);
}

void plan_add_stub(Plan *plan, const char *name, const char *helper)
{
    FOR_EACH (stub, &plan->stubs)
        if (equal(stub->name, name))
            return;
    PUSH(&plan->stubs, (Stub){xstrdup(name), helper});
}

Strings stub_names(const char *helper)
{
    AUTO_FREE char *relative = format("stubs/%s.names", helper);
    AUTO_FREE char *text = shipped_text(relative);
    return split(text, "\n");
}

bool plan_may_run_outside(const Plan *plan, const char *path)
{
    if (*path != '/' || access(path, X_OK) < 0 || is_dir(path))
        return false;
    AUTO_FREE char *real = resolve_real(path);
    const bool home_open = policy_choice(plan->policy, KEY_HOME_ACCESS) == HOME_WRITE;
    const bool tmp_open = !policy_bool(plan->policy, KEY_PRIVATE_TMP);
    return real && !view_tainted(&plan->view, path) && !(home_open && path_within(real, plan->home)) &&
           !(tmp_open && (path_within(real, "/tmp") || path_within(real, "/var/tmp")));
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

Request request_here(const Strings *command)
{
    return (Request){.command = *command, .env = env_current(), .env_is_ours = true};
}

uint64_t plan_limit(const Plan *plan, KeyId key)
{
    return plan->request.is_scheduled ? 0 : policy_number(plan->policy, key);
}
