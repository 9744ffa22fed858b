#include "explain/describe.h"

#include "base/environment.h"
#include "config/values.h"
#include "explain/network.h"
#include "policy/redact.h"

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

static void describe_command(const Plan *plan, Buf *out)
{
    static const KeyId limits[] = {KEY_SANDBOX_NPROC_LIMIT, KEY_MEMORY_LIMIT, KEY_CPU_LIMIT, KEY_DISK_LIMIT,
                                   KEY_TIME_LIMIT};
    AUTO_STRINGS Strings words = command_without_secrets(plan->policy, &plan->command.words, plan->env.given);
    FOR_EACH (word, &words) {
        AUTO_FREE char *bare = *word;
        *word = value_quoted(bare);
    }
    AUTO_FREE char *command = strings_join(&words, " ");
    add_row(out, "command", command, NULL);
    add_row(out, "directory", plan->survey->request.dir, NULL);
    if (policy_choice(plan->policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT)
        add_row(out, "draft", plan->policy->project, "what is writable there is so only in the draft");
    for (size_t i = 0; i < COUNT(limits); i++)
        if (plan_limit(plan, limits[i]))
            add_row(out, "limit", policy_text(plan->policy, limits[i]), keys[limits[i]].name);
}

static void describe_protections(const Plan *plan, Buf *out)
{
    const Backend *backend = plan->survey->backend;
    add_row(out, "backend", backend->name, backend->works == FACT_BWRAP ? plan->survey->host.bwrap : NULL);
    for (PromiseId id = 0; id < PROMISE_COUNT; id++)
        if (plan->notices.lacks[id])
            add_row(out, "lacks", promises[id].name, promises[id].lack);
    add_row(out, "seccomp", policy_text(plan->policy, KEY_SECCOMP),
            policy_bool(plan->policy, KEY_NESTED_SANDBOXES) ? "with nesting" : NULL);
    add_row(out, "mail", plan->extras.blocks_mail ? "blocked" : "allowed", NULL);
    add_row(out, "slurm", plan->extras.offers_slurm ? "through the chaperon" : "none", NULL);
    if (plan->survey->schedulers.present)
        add_row(out, "refused", plan->survey->schedulers.present, "not supported");
    if (plan->signing == SIGNING_OUTSIDE && !*plan->signer.problem)
        add_row(out, "signing", sign_formats[plan->signer.format].name,
                *plan->signer.key ? plan->signer.key : plan->signer.key_command);
    FOR_EACH (route, &plan->broker.routes) {
        AUTO_FREE char *hosts = strings_join(&route->hosts, " ");
        if (*route->origin)
            add_row(out, "brokered", route->name, route->origin);
        if (*hosts)
            add_row(out, "intercepted", route->name, hosts);
    }
    FOR_EACH (remote, &plan->git_relay.settings.remotes)
        add_row(out, "git-remote", *remote, NULL);
    FOR_EACH (branch, &plan->git_relay.settings.branches)
        add_row(out, "git-push", *branch, NULL);
}

void plan_describe(const Plan *plan, Buf *out)
{
    describe_command(plan, out);
    describe_protections(plan, out);
    network_describe(plan, out);
    (plan->survey->backend->can_remap ? describe_view : describe_places)(&plan->view, out);
    FOR_EACH (sample, &plan->guard.wanted.samples) {
        AUTO_FREE char *kind = guard_kind_text(sample->what.kind, sample->what.keys);
        add_row(out, "guarded", sample->what.path, kind);
    }
    FOR_EACH (name, &plan->env.removed)
        add_row(out, "unset", *name, NULL);
    FOR_EACH (assignment, &plan->env.set) {
        AUTO_FREE char *name = env_name(*assignment);
        add_row(out, "set", name, NULL);
    }
}
