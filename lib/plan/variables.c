/* Which variables the command gets. */
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "plan/backend.h"
#include "plan/parts.h"
#include "run/places.h"

static const Entry *first_match(const Entries *patterns, const char *name, bool admin_only)
{
    FOR_EACH (entry, patterns)
        if ((!admin_only || entry_is_admin(entry)) && env_pattern_matches(entry->text, name))
            return entry;
    return NULL;
}

static Decision block_on(const Policy *policy, const char *name, bool admin_only)
{
    const Entry *entry = first_match(policy_list(policy, KEY_BLOCKED_ENV_VARS), name, admin_only);
    if (entry)
        return (Decision){false, KEY_BLOCKED_ENV_VARS, entry};
    entry = first_match(policy_list(policy, KEY_BLOCKED_ENV_PATTERNS), name, admin_only);
    return (Decision){!entry, KEY_BLOCKED_ENV_PATTERNS, entry};
}

static const Entry *agent_match(const Policy *policy, KeyId key, const char *name, bool active)
{
    const Entry *entry = NULL;
    FOR_EACH (agent, &policy->agents)
        if (!entry && agent->active == active)
            entry = first_match(&agent->values[key], name, false);
    return entry;
}

Decision variable_decision_by_name(const Policy *policy, const char *name)
{
    const Decision block = block_on(policy, name, false);
    const Decision admin = block.allowed ? block : block_on(policy, name, true);
    if (!admin.allowed)
        return admin;
    const Entry *entry = first_match(policy_list(policy, KEY_ALLOWED_ENV_VARS), name, false);
    if (entry)
        return (Decision){true, KEY_ALLOWED_ENV_VARS, entry};
    /* A user who blocks an agent's key by name means it. */
    if ((entry = first_match(policy_list(policy, KEY_BLOCKED_ENV_VARS), name, false)) &&
        entry->origin.layer > LAYER_ADMIN)
        return block;
    for (KeyId key = KEY_AGENT_ENV; key <= KEY_AGENT_KEYS; key++)
        if ((entry = agent_match(policy, key, name, true)))
            return (Decision){key == KEY_AGENT_ENV || policy_bool(policy, KEY_SHARE_AGENT_LOGINS), key, entry};
    entry = block.allowed ? agent_match(policy, KEY_AGENT_KEYS, name, false) : NULL;
    return entry ? (Decision){false, KEY_AGENT_KEYS, entry} : block;
}

Decision variable_decision(const Policy *policy, const char *name)
{
    const Decision decision = variable_decision_by_name(policy, name);
    if (!decision.allowed || decision.entry || !policy_bool(policy, KEY_CLEAR_ENV) ||
        first_match(policy_list(policy, KEY_BASIC_ENV_VARS), name, false))
        return decision;
    return (Decision){false, KEY_CLEAR_ENV, policy_entry(policy, KEY_CLEAR_ENV)};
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

static bool admin_forbids(Plan *plan, const char *name, const Entry *attempt)
{
    const Decision block = block_on(plan->policy, name, true);
    if (!block.allowed && attempt->origin.layer > LAYER_ADMIN) {
        AUTO_FREE char *asked = origin_text(attempt->origin);
        AUTO_FREE char *rule = origin_text(block.entry->origin);
        plan_warn(plan, "%s is removed in spite of %s, because of the admin's %s (%s)", name, asked,
                  keys[block.key].name, rule);
    }
    return !block.allowed && !entry_is_admin(attempt);
}

void plan_assign(Plan *plan, const Entries *assignments)
{
    FOR_EACH (entry, assignments) {
        AUTO_FREE char *name = env_name(entry->text);
        if (!admin_forbids(plan, name, entry))
            env_put(&plan->env_set, entry->text);
    }
}

void plan_variables(Plan *plan)
{
    const Policy *policy = plan->policy;
    FOR_EACH (assignment, &plan->request.env) {
        AUTO_FREE char *name = env_name(*assignment);
        if (!variable_decision(policy, name).allowed)
            strings_add(&plan->env_removed, name);
    }
    FOR_EACH (entry, policy_list(policy, KEY_ALLOWED_ENV_VARS))
        admin_forbids(plan, entry->text, entry);
    plan_assign(plan, policy_list(policy, KEY_SANDBOX_ENV));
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
