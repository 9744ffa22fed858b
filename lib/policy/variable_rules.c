#include "policy/variable_rules.h"

#include <string.h>

#include "base/environment.h"
#include "policy/tokens.h"

static const Entry secret_value = {"a value that holds a token or password", BUILT_IN};
static const Entry job_secret = {"PMI_SHARED_SECRET", BUILT_IN};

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

static Decision by_name(const Policy *policy, Variable variable)
{
    const char *name = variable.name;
    const Entry *entry = first_match(policy_list(policy, KEY_ALLOWED_ENV_VARS), name, false);
    if (entry)
        return (Decision){true, KEY_ALLOWED_ENV_VARS, entry};
    const Decision block = block_on(policy, name, false);
    /* With this, a job's own ranks know each other on a Cray. */
    if (variable.route == VARIABLE_BY_SLURM && equal(name, job_secret.text) &&
        !(block.entry && entry_is_users(block.entry)))
        return (Decision){true, KEY_ALLOWED_ENV_VARS, &job_secret};
    /* An active agent's key is passed, unless the user blocks it by name or it comes from a site's prolog. */
    if (variable.route == VARIABLE_BY_SLURM || (block.key == KEY_BLOCKED_ENV_VARS && entry_is_users(block.entry)))
        return block;
    if ((entry = agent_match(policy, KEY_AGENT_ENV, name, true)))
        return (Decision){true, KEY_AGENT_ENV, entry};
    if ((entry = agent_match(policy, KEY_AGENT_KEYS, name, true)))
        return (Decision){policy_bool(policy, KEY_SHARE_AGENT_LOGINS), KEY_AGENT_KEYS, entry};
    entry = block.allowed ? agent_match(policy, KEY_AGENT_KEYS, name, false) : NULL;
    return entry ? (Decision){false, KEY_AGENT_KEYS, entry} : block;
}

static char *without_secret(const char *name, const char *value)
{
    return is_named_key(name, value) ? NULL : value_without_secrets(value);
}

static bool holds_secret(const char *name, const char *value)
{
    AUTO_FREE char *clean = value ? without_secret(name, value) : NULL;
    return value && (!clean || !equal(clean, value));
}

Decision variable_decision(const Policy *policy, Variable variable)
{
    const bool is_assigned = variable.route == VARIABLE_ASSIGNED;
    if (is_assigned && entry_is_admin(variable.entry))
        return (Decision){true, variable.key, variable.entry};
    const Decision admin = block_on(policy, variable.name, true);
    if (!admin.allowed || variable.route == VARIABLE_BY_JAIL)
        return admin;
    if (is_assigned) {
        const Entry *lock = policy_lock_against(policy, variable.key, variable.entry);
        return lock ? (Decision){false, KEY_LOCKED, lock} : (Decision){true, variable.key, variable.entry};
    }
    const Decision named = by_name(policy, variable);
    if (named.entry)
        return named;
    if (variable.route == VARIABLE_EXPORTED && policy_bool(policy, KEY_CLEAR_ENV) &&
        !first_match(policy_list(policy, KEY_BASIC_ENV_VARS), variable.name, false))
        return (Decision){false, KEY_CLEAR_ENV, policy_entry(policy, KEY_CLEAR_ENV)};
    return holds_secret(variable.name, variable.value) ? (Decision){false, KEY_BLOCKED_ENV_PATTERNS, &secret_value}
                                                       : named;
}

char *variable_admitted(const Policy *policy, const char *assignment, VariableRoute route)
{
    AUTO_FREE char *name = env_name(assignment);
    const char *value = assignment + strlen(name) + (assignment[strlen(name)] == '=');
    const Decision decision = variable_decision(policy, (Variable){.name = name, .value = value, .route = route});
    if (decision.allowed)
        return xstrdup(assignment);
    AUTO_FREE char *clean = decision_is_by_value(decision) ? without_secret(name, value) : NULL;
    return clean ? format("%s=%s", name, clean) : NULL;
}

bool decision_is_by_value(Decision decision)
{
    return decision.entry == &secret_value;
}

bool decision_is_admins(Decision decision)
{
    return !decision.allowed && decision.entry && entry_is_admin(decision.entry) && decision.key != KEY_CLEAR_ENV;
}

Decision exported_decision(const Policy *policy, const Strings *env, const char *name)
{
    return variable_decision(policy, (Variable){.name = name, .value = env_get(env, name)});
}

const char *usable_value(const Policy *policy, const Strings *env, const char *name)
{
    const char *value = env_get(env, name);
    return value && *value && !decision_is_admins(exported_decision(policy, env, name)) ? value : NULL;
}

/* Copying a variable's value into another passes it in, so the admin's blocks and locks apply. */
static bool may_be_copied(const Policy *policy, const Strings *env, const char *name)
{
    const Decision decision = exported_decision(policy, env, name);
    return decision.allowed || !(decision_is_admins(decision) || policy_is_closed(policy, KEY_ALLOWED_ENV_VARS));
}

char *variable_filled_in(const Policy *policy, const Strings *env, const char *assignment)
{
    const size_t name_length = strcspn(assignment, ":=");
    if (!starts_with(assignment + name_length, ":="))
        return xstrdup(assignment);
    Buf out = {0};
    buf_add(&out, assignment, name_length);
    const char *rest = assignment + name_length + 1;
    for (const char *start, *end; (start = strstr(rest, "${")) && (end = strchr(start, '}')); rest = end + 1) {
        AUTO_FREE char *name = xstrndup(start + 2, (size_t)(end - start - 2));
        const char *value = may_be_copied(policy, env, name) ? env_get(env, name) : NULL;
        buf_add(&out, rest, (size_t)((env_name_valid(name) ? start : end + 1) - rest));
        buf_text(&out, value ? value : "");
    }
    buf_text(&out, rest);
    return buf_take(&out);
}

Strings sandbox_env_filled_in(const Policy *policy, const Strings *env)
{
    Strings assignments = {0};
    FOR_EACH (entry, policy_list(policy, KEY_SANDBOX_ENV))
        strings_take(&assignments, variable_filled_in(policy, env, entry->text));
    return assignments;
}
