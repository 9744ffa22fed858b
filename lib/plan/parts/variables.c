/* The variables that the Plan sets or removes. env-scrub has already dealt with those that the caller exported. */
#include "base/environment.h"
#include "plan/parts.h"
#include "state/places.h"

Environment scrubbed_environment(const Survey *survey)
{
    Environment env = {.given = &survey->request.env};
    strings_add_all(&env.passed, survey->env.passed.items);
    strings_add_all(&env.removed, survey->env.removed.items);
    FOR_EACH (assignment, &survey->env.cleaned)
        env_put(&env.set, *assignment);
    return env;
}

const char *environment_get(const Environment *env, const char *name)
{
    const char *value = env_get(&env->set, name);
    return value ? value : env_get(&env->passed, name);
}

Strings environment_list(const Environment *env)
{
    Strings list = {0};
    strings_add_all(&list, env->passed.items);
    FOR_EACH (assignment, &env->set)
        env_put(&list, *assignment);
    return list;
}

void environment_set(Environment *env, const char *name, const char *value)
{
    env_set(&env->set, name, value);
}

void environment_remove(Environment *env, const char *name)
{
    env_unset(&env->set, name);
    env_unset(&env->passed, name);
    if (env_get(env->given, name))
        strings_add_once(&env->removed, name);
}

static void warn_of_refusal(const Assigner *to, const char *name, const Entry *attempt, Decision refusal)
{
    AUTO_FREE char *asked = origin_text(attempt->origin);
    AUTO_FREE char *rule = origin_text(refusal.entry->origin);
    AUTO_FREE char *text = format("%s from %s is overruled, and is not set: the admin's %s has %s (%s)", name, asked,
                                  keys[refusal.key].name, refusal.entry->text, rule);
    /* A program that drives us through --status-fd reads no warnings. */
    if (refusal.key == KEY_LOCKED && to->survey->request.status_fd)
        die("%s", text);
    /* The user did not write an agent's shipped profile, and can do nothing about it. */
    if (attempt->origin.layer == LAYER_AGENT)
        return;
    notice(to->notices, "%s", text);
    PUSH(&to->notices->overruled,
         (Overruled){keys[KEY_SANDBOX_ENV].name,
                     {xstrdup(name), attempt->origin},
                     format("the admin's %s has %s", keys[refusal.key].name, refusal.entry->text),
                     refusal.entry->origin,
                     false});
}

void assign(const Assigner *to, KeyId key, const Entry *entry, const char *assignment)
{
    AUTO_FREE char *name = env_name(assignment);
    const Decision decision =
        variable_decision(to->policy, (Variable){.name = name, .route = VARIABLE_ASSIGNED, .key = key, .entry = entry});
    if (decision.allowed)
        env_put(&to->env->set, assignment);
    else
        warn_of_refusal(to, name, entry, decision);
}

void assign_configured(const Assigner *to, KeyId key, const Entry *entry, const char *assignment)
{
    AUTO_FREE char *placed = with_run_dir(assignment, to->survey->inside.run_dir);
    assign(to, key, entry, placed);
}

void set_policy_variables(const Assigner *to)
{
    const Policy *policy = to->policy;
    FOR_EACH (entry, policy_list(policy, KEY_ALLOWED_ENV_VARS)) {
        const Decision decision = exported_decision(policy, to->env->given, entry->text);
        if (decision_is_admins(decision) && entry_is_users(entry))
            warn_of_refusal(to, entry->text, entry, decision);
    }
    FOR_EACH (entry, policy_list(policy, KEY_SANDBOX_ENV)) {
        AUTO_FREE char *assignment = variable_filled_in(policy, to->env->given, entry->text);
        assign_configured(to, KEY_SANDBOX_ENV, entry, assignment);
    }
    environment_set(to->env, "SANDBOX_ACTIVE", "1");
    environment_set(to->env, "SANDBOX_BACKEND", to->survey->backend->name);
    environment_remove(to->env, JAIL_RUN_VARIABLE);
    environment_set(to->env, "SANDBOX_PROJECT_DIR", policy->project);
    environment_set(to->env, "SANDBOX_RUN_ID", to->survey->places.run_id);
}

static void redirect_unless_writable(const View *view, const PathMap *paths, const char *name, const char *instead,
                                     Environment *env)
{
    const char *dir = environment_get(env, name);
    if (!dir || *dir != '/')
        return;
    const Verdict verdict = view_lookup(view, paths, dir);
    if (verdict.access != ACCESS_WRITE && !(verdict.access == ACCESS_PRIVATE && equal(verdict.path, dir)))
        environment_set(env, name, instead);
}

static void put_stubs_first(const char *bin_dir, Environment *env)
{
    const char *path = environment_get(env, "PATH");
    AUTO_FREE char *first = format("%s:", bin_dir);
    AUTO_FREE char *with_stubs = format("%s%s", first, path ? path : "/usr/local/bin:/usr/bin:/bin");
    if (!path || !starts_with(path, first))
        environment_set(env, "PATH", with_stubs);
}

void set_path_variables(const Policy *policy, const Survey *survey, const View *view, Environment *env)
{
    static const char *const temporary[] = {"TMPDIR", "TMP", "TEMP", "TMUX_TMPDIR"};
    const Request *request = &survey->request;
    /* An agent's profile can set these to paths that the Survey did not see. They decide no access. */
    const PathMap *paths = path_map_lenient(&survey->paths);
    AUTO_FREE char *session = session_dir(policy->user.uid);
    put_stubs_first(survey->inside.bin_dir, env);
    for (size_t i = 0; i < COUNT(temporary); i++)
        redirect_unless_writable(view, paths, temporary[i], "/tmp", env);
    redirect_unless_writable(view, paths, "XDG_RUNTIME_DIR", session, env);
    const char *known_as = environment_get(env, "PWD");
    AUTO_FREE char *real = known_as && *known_as == '/' ? resolve_real(paths, known_as) : NULL;
    if (!real || !equal(real, request->dir) || (!equal(real, known_as) && !request->env_is_ours))
        environment_set(env, "PWD", request->dir);
}
