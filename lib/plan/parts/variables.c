/* Which variables the command gets. */
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "plan/backend.h"
#include "plan/parts.h"
#include "state/places.h"

Decision plan_variable_decision(const Plan *plan, const char *name)
{
    return variable_decision(plan->policy, (Variable){.name = name, .value = env_get(&plan->request.env, name)});
}

const char *plan_usable_value(const Plan *plan, const Strings *env, const char *name)
{
    return decision_is_admins(plan_variable_decision(plan, name)) ? NULL : env_get(env, name);
}

void plan_set_env(Plan *plan, const char *name, const char *value)
{
    env_set(&plan->env_set, name, value);
}

void plan_remove_env(Plan *plan, const char *name)
{
    env_unset(&plan->env_set, name);
    if (env_get(&plan->request.env, name))
        strings_add_once(&plan->env_removed, name);
}

static void warn_of_refusal(Plan *plan, const char *name, const Entry *attempt, Decision refusal)
{
    AUTO_FREE char *asked = origin_text(attempt->origin);
    AUTO_FREE char *rule = origin_text(refusal.entry->origin);
    AUTO_FREE char *text = format("%s from %s is overruled, and is not set: the admin's %s has %s (%s)", name, asked,
                                  keys[refusal.key].name, refusal.entry->text, rule);
    if (refusal.key == KEY_LOCKED && plan->request.status_fd)
        die("%s", text);
    /* What we ship for an agent is not the user's doing, but without its base URL the key broker is of no use. */
    if (attempt->origin.layer != LAYER_AGENT)
        plan_warn(plan, "%s", text);
}

void plan_assign_for(Plan *plan, KeyId key, const Entry *entry, const char *assignment)
{
    AUTO_FREE char *name = env_name(assignment);
    const Decision decision = variable_decision(
        plan->policy, (Variable){.name = name, .route = VARIABLE_ASSIGNED, .key = key, .entry = entry});
    if (decision.allowed)
        env_put(&plan->env_set, assignment);
    else
        warn_of_refusal(plan, name, entry, decision);
}

void plan_assign(Plan *plan, KeyId key, const Entries *assignments)
{
    FOR_EACH (entry, assignments)
        plan_assign_for(plan, key, entry, entry->text);
}

/* One that only loses a password is removed and set again, so that no process in the jail ever has the original. */
static void scrub(Plan *plan, const char *assignment)
{
    AUTO_FREE char *admitted = variable_admitted(plan->policy, assignment, VARIABLE_EXPORTED);
    if (admitted && equal(admitted, assignment))
        return;
    strings_take(&plan->env_removed, env_name(assignment));
    if (admitted)
        env_put(&plan->env_set, admitted);
}

/* To copy a variable is to pass it. */
static bool may_be_copied(const Plan *plan, const char *name)
{
    const Decision decision = plan_variable_decision(plan, name);
    return decision.allowed || !(decision_is_admins(decision) || policy_is_closed(plan->policy, KEY_ALLOWED_ENV_VARS));
}

/* NAME:=TEXT as NAME=TEXT, with each ${VARIABLE} from the caller's environment, which has the modules by now. */
static char *filled_in(const Plan *plan, const char *assignment)
{
    const size_t name_length = strcspn(assignment, ":=");
    if (!starts_with(assignment + name_length, ":="))
        return xstrdup(assignment);
    Buf out = {0};
    buf_add(&out, assignment, name_length);
    const char *rest = assignment + name_length + 1;
    for (const char *start, *end; (start = strstr(rest, "${")) && (end = strchr(start, '}')); rest = end + 1) {
        AUTO_FREE char *name = xstrndup(start + 2, (size_t)(end - start - 2));
        const char *value = may_be_copied(plan, name) ? env_get(&plan->request.env, name) : NULL;
        buf_add(&out, rest, (size_t)((env_name_valid(name) ? start : end + 1) - rest));
        buf_text(&out, value ? value : "");
    }
    buf_text(&out, rest);
    return buf_take(&out);
}

Strings plan_sandbox_env(const Plan *plan)
{
    Strings assignments = {0};
    FOR_EACH (entry, policy_list(plan->policy, KEY_SANDBOX_ENV))
        strings_take(&assignments, filled_in(plan, entry->text));
    return assignments;
}

void plan_variables(Plan *plan)
{
    const Policy *policy = plan->policy;
    FOR_EACH (assignment, &plan->request.env)
        scrub(plan, *assignment);
    FOR_EACH (entry, policy_list(policy, KEY_ALLOWED_ENV_VARS)) {
        const Decision decision = plan_variable_decision(plan, entry->text);
        if (decision_is_admins(decision) && entry_is_users(entry))
            warn_of_refusal(plan, entry->text, entry, decision);
    }
    FOR_EACH (entry, policy_list(policy, KEY_SANDBOX_ENV)) {
        AUTO_FREE char *assignment = filled_in(plan, entry->text);
        plan_assign_for(plan, KEY_SANDBOX_ENV, entry, assignment);
    }
    plan_set_env(plan, "SANDBOX_ACTIVE", "1");
    plan_set_env(plan, "SANDBOX_BACKEND", plan->backend->name);
    plan_remove_env(plan, JAIL_RUN_VARIABLE);
    plan_set_env(plan, "SANDBOX_PROJECT_DIR", policy->project);
    plan_set_env(plan, "SANDBOX_RUN_ID", plan->run_id);
}

const char *plan_get_env(const Plan *plan, const char *name)
{
    const char *value = env_get(&plan->env_set, name);
    return value || strings_have(&plan->env_removed, name) ? value : env_get(&plan->request.env, name);
}

static void redirect_unless_writable(Plan *plan, const char *name, const char *instead)
{
    const char *dir = plan_get_env(plan, name);
    const Verdict verdict = dir && *dir == '/' ? view_lookup(&plan->view, dir) : (Verdict){.access = ACCESS_WRITE};
    if (dir && verdict.access != ACCESS_WRITE && !(verdict.access == ACCESS_PRIVATE && equal(verdict.path, dir)))
        plan_set_env(plan, name, instead);
}

void plan_path_variables(Plan *plan)
{
    const char *path = plan_get_env(plan, "PATH");
    AUTO_FREE char *session = format("/run/user/%u", plan->policy->user.uid);
    AUTO_FREE char *with_stubs = format(JAIL_BIN_DIR ":%s", path ? path : "/usr/local/bin:/usr/bin:/bin");
    if (!path || !starts_with(path, JAIL_BIN_DIR ":"))
        plan_set_env(plan, "PATH", with_stubs);
    redirect_unless_writable(plan, "TMPDIR", "/tmp");
    redirect_unless_writable(plan, "TMP", "/tmp");
    redirect_unless_writable(plan, "TEMP", "/tmp");
    redirect_unless_writable(plan, "TMUX_TMPDIR", "/tmp");
    redirect_unless_writable(plan, "XDG_RUNTIME_DIR", session);
    const char *known_as = plan_get_env(plan, "PWD");
    AUTO_FREE char *real = known_as ? realpath(known_as, NULL) : NULL;
    if (!real || !equal(real, plan->dir) || (!equal(real, known_as) && !plan->request.env_is_ours))
        plan_set_env(plan, "PWD", plan->dir);
}

Strings plan_environment(const Plan *plan)
{
    Strings env = {0};
    strings_add_all(&env, plan->request.env.items);
    FOR_EACH (name, &plan->env_removed)
        env_unset(&env, *name);
    FOR_EACH (assignment, &plan->env_set)
        env_put(&env, *assignment);
    return env;
}
