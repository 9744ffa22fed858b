/* A plan in words, for --dry-run and the banner. */
#include "base/environment.h"
#include "config/values.h"
#include "plan/claims.h"
#include "plan/parts.h"
#include "plan/secrets.h"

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
    add_row(out, "backend", "bwrap", plan->host.bwrap);
    add_row(out, "seccomp", policy_text(plan->policy, KEY_SECCOMP),
            policy_bool(plan->policy, KEY_NESTED_SANDBOXES) ? "with nesting" : NULL);
    add_row(out, "mail", plan->mail_blocked ? "blocked" : "allowed", NULL);
    add_row(out, "slurm", plan->slurm.offered ? "through the chaperon" : "none", NULL);
    network_describe(plan, out);
    describe_view(&plan->view, out);
    FOR_EACH (file, &plan->guarded)
        add_row(out, "guarded", file->path, file->kind);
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
    if (with_banner && !policy_bool(policy, KEY_SANDBOX_QUIET))
        say("jailed with bwrap in %s (%s); home %s, network %s, %zu variable%s removed", policy->project,
            view_verdict(&plan->view, policy->project).access == ACCESS_WRITE ? "writable" : "read-only",
            policy_text(policy, KEY_HOME_ACCESS), modes.items[plan->network.mode], plan->env_removed.count,
            plan->env_removed.count == 1 ? "" : "s");
    FOR_EACH (warning, &plan->warnings)
        warn("%s", *warning);
}
