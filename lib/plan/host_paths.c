#include "plan/host_paths.h"

#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "base/environment.h"
#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"
#include "view/claims.h"

void verdict_add(View *view, Verdict verdict)
{
    size_t at = 0;
    while (at < view->verdicts.count && path_compare(view->verdicts.items[at].path, verdict.path) < 0)
        at++;
    if (at < view->verdicts.count && equal(view->verdicts.items[at].path, verdict.path))
        return;
    PUSH(&view->verdicts, verdict);
    Verdict *place = view->verdicts.items + at;
    memmove(place + 1, place, (view->verdicts.count - 1 - at) * sizeof *place);
    *place = verdict;
}

static bool replaces(const Rule *rule)
{
    return rule->kind == RULE_OWN || rule->kind == RULE_FILE || rule->kind == RULE_COVER;
}

/* The host's own files must do for the name services, and a real home has no room for links to private caches. */
static bool is_pointless(const Plan *plan, const Rule *rule)
{
    return (rule->kind == RULE_FILE && path_within(rule->path, "/etc")) ||
           (!plan->home_dir && rule_is_from(rule, KEY_PRIVATE_CACHES));
}

static void give_up(Plan *plan, const Rule *rule)
{
    if (rule->promise == PROMISE_HOOKS && policy_choice(plan->policy, KEY_AUTORUN_GUARD) == GUARD_LOCK)
        backend_cannot_set(plan, KEY_AUTORUN_GUARD, rule->promise);
    if (rule->promise == PROMISE_PROJECT_SECRETS)
        plan_warn(plan, "%s is visible, as %s cannot mask a file in a writable project; move it out, or use --hide",
                  rule->path, plan->backend->name);
    backend_lacks(plan, rule->promise);
}

static void settle_afresh(View *view, Strings *warnings)
{
    view->verdicts.count = view->ops.count = view->watches.count = 0;
    view_settle(view, warnings);
}

/* Whether a doubtful rule lies in a writable tree shows only once the others have settled. */
static void settle_what_is_possible(Plan *plan, bool subtracts)
{
    View *view = &plan->view;
    const __typeof__(view->rules) all = view->rules;
    LIST(const Rule *) doubtful = {0}, kept = {0};
    AUTO_STRINGS Strings warnings = {0};
    view->rules = (__typeof__(view->rules)){0};
    FOR_EACH (rule, &all) {
        if (is_pointless(plan, rule) || (!subtracts && rule->promise == PROMISE_ACCOUNTS))
            continue;
        if (rule->promise && (!subtracts || replaces(rule)))
            PUSH(&doubtful, rule);
        else
            PUSH(&view->rules, *rule);
    }
    settle_afresh(view, &warnings);
    FOR_EACH (rule, &doubtful) {
        if (view_lookup(view, (*rule)->path).access == ACCESS_WRITE)
            give_up(plan, *rule);
        else
            PUSH(&kept, *rule);
    }
    FOR_EACH (rule, &kept)
        PUSH(&view->rules, **rule);
    if (kept.count)
        settle_afresh(view, &plan->warnings);
    else
        strings_add_all(&plan->warnings, warnings.items);
    free((void *)doubtful.items);
    free((void *)kept.items);
}

static char *moved_text(const Plan *plan, const char *text)
{
    AUTO_FREE char *here = format("%s/", plan->shared_dir);
    return replaced(text, JAIL_RUN_DIR "/", here);
}

static void show_own_dir(View *view, const Rule *rule)
{
    AUTO_RESOLVED Resolved found = resolve(rule->source);
    verdict_add(view, (Verdict){take_pointer(&found.path), rule->writable ? ACCESS_PRIVATE : ACCESS_READ, rule});
}

static void link_from_own_dirs(Plan *plan)
{
    FOR_EACH (op, &plan->view.ops) {
        if (op->rule && op->rule->kind == RULE_OWN && !op->from_host)
            show_own_dir(&plan->view, op->rule);
        if (op->kind == OP_FILE)
            op->source = moved_text(plan, op->source);
        op->is_link = op->in_own_dir && (op->kind == OP_BIND_READ || op->kind == OP_BIND_WRITE);
    }
}

static const char *add_scratch(Plan *plan, const char *name, const char *given)
{
    Rule *rule = xmalloc(sizeof *rule);
    *rule = plan_rule_for(plan, KEY_PRIVATE_TMP, RULE_OWN, given ? given : path_join(plan->run_dir, name));
    rule->source = rule->path;
    rule->writable = true;
    view_make_dir(&plan->view, rule->path);
    show_own_dir(&plan->view, rule);
    return rule->path;
}

void in_place_settle(Plan *plan, bool subtracts)
{
    settle_what_is_possible(plan, subtracts);
    FOR_EACH (verdict, &plan->view.verdicts) {
        const RuleKind kind = verdict->rule->kind;
        const bool is_mounted_anew = subtracts && (kind == RULE_PROC || kind == RULE_DEV || kind == RULE_SCRATCH);
        if (replaces(verdict->rule) || (verdict->access == ACCESS_PRIVATE && !is_mounted_anew))
            verdict->access = kind == RULE_PROC ? ACCESS_READ : ACCESS_ABSENT;
    }
    link_from_own_dirs(plan);
    plan->tmp_dir = add_scratch(plan, "tmp", plan->request.tmp_dir);
    plan->note = moved_text(plan, plan->note);
    backend_lacks(plan, PROMISE_AGENT_STATE);
}

static void move_into_home(Plan *plan, const char *name)
{
    const char *value = plan_get_env(plan, name), *home = plan->policy->user.home;
    AUTO_FREE char *moved =
        value && path_within(value, home) ? path_join(plan->home_dir, path_relative(value, home)) : NULL;
    if (moved)
        plan_set_env(plan, name, moved);
}

static void lead_to_scratch(Plan *plan, const char *name)
{
    const char *value = plan_get_env(plan, name);
    if (view_lookup(&plan->view, value && *value == '/' ? value : "/tmp").access != ACCESS_WRITE)
        plan_set_env(plan, name, plan->tmp_dir);
}

void in_place_variables(Plan *plan)
{
    static const char *const in_home[] = {"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"};
    static const char *const temporary[] = {"TMPDIR", "TMP", "TEMP", "TMUX_TMPDIR", "XDG_RUNTIME_DIR"};
    Strings *const texts[] = {&plan->env_set, &plan->command};
    for (size_t i = 0; i < COUNT(texts); i++) {
        FOR_EACH (text, texts[i]) {
            AUTO_FREE char *old = *text;
            *text = moved_text(plan, old);
        }
    }
    plan_set_env(plan, JAIL_RUN_VARIABLE, plan->shared_dir);
    for (size_t i = 0; i < COUNT(temporary); i++)
        lead_to_scratch(plan, temporary[i]);
    if (!plan->home_dir) {
        if (policy_choice(plan->policy, KEY_HOME_ACCESS) == HOME_READ)
            plan_set_env(plan, "XDG_CACHE_HOME", plan->tmp_dir);
        return;
    }
    plan_set_env(plan, "HOME", plan->home_dir);
    for (size_t i = 0; i < COUNT(in_home); i++)
        move_into_home(plan, in_home[i]);
}
