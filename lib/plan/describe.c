/* A plan in words, for --dry-run and the banner. */
#include "base/environment.h"
#include "config/values.h"
#include "plan/backend.h"
#include "plan/parts.h"
#include "policy/redact.h"
#include "view/claims.h"

const char *access_text(Access access)
{
    static const char *const texts[] = {[ACCESS_ABSENT] = "not visible",
                                        [ACCESS_MASKED] = "hidden",
                                        [ACCESS_READ] = "read-only",
                                        [ACCESS_PRIVATE] = "private to the jail",
                                        [ACCESS_WRITE] = "writable"};
    return texts[access];
}

static void add_row(Buf *out, const char *label, const char *subject, const char *remark)
{
    AUTO_FREE char *line = format("%-10s %s%s%s", label, subject, remark ? "  # " : "", remark ? remark : "");
    AUTO_FREE char *safe = escaped(line);
    buf_format(out, "%s\n", safe);
}

static void describe_view(const View *view, Buf *out)
{
    static const char *const labels[] = {
        [OP_BIND_READ] = "read-only", [OP_BIND_WRITE] = "writable", [OP_DEVICE] = "device",
        [OP_SCRATCH] = "private",     [OP_MASK_DIR] = "hidden",     [OP_MASK_FILE] = "hidden",
        [OP_FILE] = "copy",           [OP_COVER_DATA] = "replaced", [OP_SYMLINK] = "link",
        [OP_PROC] = "private",        [OP_DEV] = "private"};
    FOR_EACH (op, &view->ops) {
        AUTO_FREE char *why = op->rule ? rule_text(op->rule) : format("to %s", op->source);
        const bool is_pin = op->kind == OP_BIND_WRITE && op->from_host && op->rule && op->rule->kind != RULE_WRITE;
        add_row(out, is_pin ? "pinned" : op->access == ACCESS_PRIVATE ? "private" : labels[op->kind], op->path, why);
    }
}

static void describe_places(const View *view, Buf *out)
{
    FOR_EACH (verdict, &view->verdicts) {
        const Verdict above = verdict_above(view, verdict->path);
        AUTO_FREE char *why = rule_text(verdict->rule);
        const char *label = verdict_is_shown(verdict) ? access_text(verdict->access) : "hidden";
        if (verdict_is_shown(verdict) || verdict_is_shown(&above))
            add_row(out, verdict->access == ACCESS_PRIVATE ? "private" : label, verdict->path, why);
    }
}

char *plan_weakness(const Plan *plan)
{
    AUTO_STRINGS Strings clauses = {0};
    for (PromiseId id = 0; id < PROMISE_COUNT; id++)
        if (plan->lacks[id])
            strings_add(&clauses, promises[id].lack);
    return clauses.count ? strings_join(&clauses, "; ") : NULL;
}

static const char *project_access_text(const Plan *plan)
{
    if (view_verdict(&plan->view, plan->policy->project).access != ACCESS_WRITE)
        return "read-only";
    return policy_choice(plan->policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT ? "a draft" : "writable";
}

void plan_describe(const Plan *plan, Buf *out)
{
    AUTO_STRINGS Strings words = command_without_secrets(plan);
    FOR_EACH (word, &words) {
        AUTO_FREE char *bare = *word;
        *word = value_quoted(bare);
    }
    AUTO_FREE char *command = strings_join(&words, " ");
    add_row(out, "command", command, NULL);
    add_row(out, "directory", plan->dir, NULL);
    if (policy_choice(plan->policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT)
        add_row(out, "draft", plan->policy->project, "what is writable there is so only in the draft");
    for (KeyId key = KEY_SANDBOX_NPROC_LIMIT; key <= KEY_TIME_LIMIT; key++)
        if (plan_limit(plan, key))
            add_row(out, "limit", policy_text(plan->policy, key), keys[key].name);
    add_row(out, "backend", plan->backend->name, plan->backend->in_place ? NULL : plan->host.bwrap);
    for (PromiseId id = 0; id < PROMISE_COUNT; id++)
        if (plan->lacks[id])
            add_row(out, "lacks", promises[id].name, promises[id].lack);
    add_row(out, "seccomp", policy_text(plan->policy, KEY_SECCOMP),
            policy_bool(plan->policy, KEY_NESTED_SANDBOXES) ? "with nesting" : NULL);
    add_row(out, "mail", plan->mail_blocked ? "blocked" : "allowed", NULL);
    add_row(out, "slurm", plan->slurm.offered ? "through the chaperon" : "none", NULL);
    FOR_EACH (route, &plan->routes)
        add_row(out, "brokered", route->name, route->origin);
    network_describe(plan, out);
    (plan->backend->in_place ? describe_places : describe_view)(&plan->view, out);
    FOR_EACH (file, &plan->guarded)
        add_row(out, "guarded", file->path, guard_kind_text(file->kind, file->keys));
    FOR_EACH (name, &plan->env_removed)
        add_row(out, "unset", *name, NULL);
    FOR_EACH (assignment, &plan->env_set) {
        AUTO_FREE char *name = env_name(*assignment);
        add_row(out, "set", name, NULL);
    }
}

void plan_announce(const Plan *plan, bool with_banner)
{
    const Policy *policy = plan->policy;
    AUTO_STRINGS Strings modes = split(keys[KEY_NETWORK_FILTER_MODE].choices, " ");
    AUTO_FREE char *weakness = plan_weakness(plan);
    with_banner &= !policy_bool(policy, KEY_SANDBOX_QUIET);
    if (with_banner)
        say("jailed with %s in %s (%s); home %s, network %s, %zu variable%s removed%s%s", plan->backend->name,
            policy->project, project_access_text(plan), policy_text(policy, KEY_HOME_ACCESS),
            modes.items[plan->network.mode], plan->env_removed.count, plan->env_removed.count == 1 ? "" : "s",
            plan->inner_mode ? "; limited to " : "", plan->inner_mode ? plan->inner_mode : "");
    FOR_EACH (warning, &plan->warnings)
        warn("%s", *warning);
    if (weakness && (with_banner || plan->fell_back))
        warn("in this jail %s; `agent-sandbox-ctl verify` shows what holds", weakness);
}
