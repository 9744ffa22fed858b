/*
 * With firejail and Landlock, a file cannot be bind-mounted at a different path. So our own directories (the temporary
 * home, the run's files, scratch space) are shown where they really are, and variables lead to them. Links lead on
 * from the temporary home to what is granted in the real one.
 */
#include <string.h>

#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

static bool replaces(const Rule *rule)
{
    return rule->kind == RULE_OWN || rule->kind == RULE_FILE || rule->kind == RULE_COVER;
}

/* This back end cannot replace files in /etc. If it has no masks either, hiding some account files gains nothing. */
static bool is_pointless(const Backend *backend, const Rule *rule)
{
    return (rule->kind == RULE_FILE && path_within(rule->path, "/etc")) ||
           (!backend->can_mask && rule->promise == PROMISE_ACCOUNTS);
}

/* Such a rule cannot be carried out if it turns out to lie in a writable tree. */
static bool is_doubtful(const Backend *backend, const Rule *rule)
{
    return rule->promise && (!backend->can_mask || replaces(rule));
}

static void give_up(const Policy *policy, const Backend *backend, const Rule *rule, Notices *notices)
{
    if (rule->promise == PROMISE_HOOKS && policy_choice(policy, KEY_AUTORUN_GUARD) == GUARD_LOCK)
        cannot_enforce_key(policy, backend, notices, KEY_AUTORUN_GUARD, rule->promise);
    if (rule->promise == PROMISE_PROJECT_SECRETS)
        notice(notices, "%s is visible, as %s cannot mask a file in a writable project; move it out, or use --hide",
               rule->path, backend->name);
    notices->lacks[rule->promise] = true;
}

/* A file that is replaced may be a link that leads out of the tree. */
static bool is_in_written_tree(const View *view, const Rule *rule)
{
    AUTO_FREE char *parent = path_parent(rule->path);
    return view_lookup(view, view->rules.paths, rule->path).access == ACCESS_WRITE ||
           (replaces(rule) && view_lookup(view, view->rules.paths, parent).access == ACCESS_WRITE);
}

/* The rule engine is first asked what the other rules make writable. */
static Rules possible_rules(const Policy *policy, const Backend *backend, const Rules *all, Notices *notices)
{
    Rules certain = *all;
    certain.list = (__typeof__(certain.list)){0};
    Rules possible = certain;
    FOR_EACH (rule, &all->list) {
        if (!is_pointless(backend, rule) && !is_doubtful(backend, rule)) {
            PUSH(&certain.list, *rule);
            PUSH(&possible.list, *rule);
        }
    }
    AUTO_STRINGS Strings unused = {0};
    const View without = view_build(&certain, &unused);
    FOR_EACH (rule, &all->list) {
        if (is_pointless(backend, rule) || !is_doubtful(backend, rule))
            continue;
        if (is_in_written_tree(&without, rule))
            give_up(policy, backend, rule, notices);
        else
            PUSH(&possible.list, *rule);
    }
    return possible;
}

static void show_own_dir(View *view, const Rule *rule)
{
    verdict_add(view, (Verdict){resolve_path(view->rules.paths, rule->source),
                                rule->writable ? ACCESS_PRIVATE : ACCESS_READ, rule});
}

static void link_from_own_dirs(View *view)
{
    FOR_EACH (op, &view->ops) {
        if (op->rule && op->rule->kind == RULE_OWN && !op->from_host)
            show_own_dir(view, op->rule);
        op->is_link = op->in_own_dir && (op->kind == OP_BIND_READ || op->kind == OP_BIND_WRITE);
    }
}

static void add_scratch(const Policy *policy, const char *dir, View *view)
{
    Rule *rule = xmalloc(sizeof *rule);
    *rule = rule_for_key(policy, KEY_PRIVATE_TMP, RULE_OWN, dir);
    rule->source = dir;
    rule->writable = true;
    want_dir(&view->rules, dir);
    show_own_dir(view, rule);
}

/* Afterwards each verdict is about the host's own path. */
View build_at_host_paths(const Policy *policy, const Survey *survey, const Rules *rules, Notices *notices)
{
    const Rules possible = possible_rules(policy, survey->backend, rules, notices);
    View view = view_build(&possible, &notices->warnings);
    /* What follows asks about names inside our own directories, which the launch has yet to make. */
    view.rules.paths = path_map_lenient(rules->paths);
    FOR_EACH (verdict, &view.verdicts) {
        const RuleKind kind = verdict->rule->kind;
        const bool is_mounted_anew =
            survey->backend->can_mask && (kind == RULE_PROC || kind == RULE_DEV || kind == RULE_SCRATCH);
        if (replaces(verdict->rule) || (verdict->access == ACCESS_PRIVATE && !is_mounted_anew))
            verdict->access = kind == RULE_PROC ? ACCESS_READ : ACCESS_ABSENT;
        /* Here a kept directory covers nothing, so it makes no hole in a tree that is shown. */
        if (kind == RULE_OWN && equal(verdict->rule->why, "TOOL_KEPT") &&
            verdict_above(&view, verdict->path).access == ACCESS_READ)
            verdict->access = ACCESS_READ;
    }
    redirect_links(survey, &view);
    link_from_own_dirs(&view);
    add_scratch(policy, survey->places.tmp_dir, &view);
    notices->lacks[PROMISE_AGENT_STATE] = true;
    return view;
}

static void move_into_home(const char *home, const char *home_dir, const char *name, Environment *env)
{
    const char *value = environment_get(env, name);
    AUTO_FREE char *moved = value && path_within(value, home) ? path_join(home_dir, path_relative(value, home)) : NULL;
    if (moved)
        environment_set(env, name, moved);
}

void set_host_path_variables(const Policy *policy, const Survey *survey, const View *view, Environment *env)
{
    static const char *const in_home[] = {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"};
    static const char *const temporary[] = {"TMPDIR", "TMP", "TEMP", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"};
    const Places *places = &survey->places;
    environment_set(env, JAIL_RUN_VARIABLE, survey->inside.run_dir);
    for (size_t i = 0; i < COUNT(temporary); i++) {
        const char *value = environment_get(env, temporary[i]);
        if (view_lookup(view, view->rules.paths, value && *value == '/' ? value : "/tmp").access != ACCESS_WRITE)
            environment_set(env, temporary[i], places->tmp_dir);
    }
    if (policy_choice(policy, KEY_HOME_ACCESS) == HOME_READ)
        environment_set(env, "XDG_CACHE_HOME", places->tmp_dir);
    if (!places->home_dir)
        return;
    environment_set(env, "HOME", places->home_dir);
    for (size_t i = 0; i < COUNT(in_home); i++)
        move_into_home(policy->user.home, places->home_dir, in_home[i], env);
}
