#include "plan/sandbox_info.h"

#include "base/path.h"
#include "policy/subset.h"

static void put_verdict(Buf *out, const Verdict *verdict, const char *why)
{
    const Rule *rule = verdict->rule;
    put_text(out, verdict->path);
    put_u32(out, verdict->access);
    put_text(out, why);
    put_u32(out, (rule->binding && rule->kind != RULE_OWN) ||
                     (rule->origin.layer == LAYER_ADMIN && rule->kind == RULE_DENY));
}

void sandbox_info_encode(const Plan *plan, Buf *out)
{
    static const KeyId told[] = {VARIABLE_RULE_KEYS,       KEY_NESTED_SANDBOXES,    KEY_AGENT_COMMANDS,
                                 KEY_AGENT_STATE,          KEY_AGENT_ARGUMENTS,     KEY_AGENT_FLAT_ARGUMENTS,
                                 KEY_AGENT_PLAIN_COMMANDS, KEY_AGENT_URL_ARGUMENTS, KEY_AGENT_SANDBOX,
                                 KEY_AGENT_BATCH_KEYS,     KEY_AGENT_KEYS,          KEY_AGENT_LOGIN_FILES,
                                 KEY_AGENT_OPTIONS,        KEY_GIT_REMOTES,         KEY_GIT_PUSH};
    Policy policy = *plan->policy;
    policy.user.home = plan->survey->places.home;
    if (!plan->git_relay.is_offered)
        policy.values[KEY_GIT_REMOTES] = (Entries){0};
    put_u32(out, SANDBOX_INFO_FORMAT);
    put_u32(out, KEY_COUNT);
    policy_put_subset(out, &policy, told, COUNT(told));
    put_u32(out, limits_given(plan->policy, plan->survey));
    put_u32(out, (uint32_t)plan->view.verdicts.count);
    FOR_EACH (verdict, &plan->view.verdicts)
        put_verdict(out, verdict, verdict->rule->why);
    put_u32(out, plan->network.mode);
    filter_put(out, &plan->network.gate.filter);
    filter_put(out, &plan->network.gate.read_only);
}

void sandbox_info_put_paths(Buf *out, const View *view, const char *top, const char *why)
{
    AUTO_BUF Buf verdicts = {0};
    FOR_EACH (verdict, &view->verdicts)
        if (path_within(verdict->path, top))
            put_verdict(&verdicts, verdict, equal(verdict->path, top) ? why : verdict->rule->why);
    put_u32(out, UPDATE_PATHS);
    put_bytes(out, verdicts.data, verdicts.size);
}

void sandbox_info_put_host_port(Buf *out, PortPair pair)
{
    put_u32(out, UPDATE_HOST_PORT);
    put_u32(out, pair.host);
    put_u32(out, pair.jail);
}

void sandbox_info_put_entry(Buf *out, KeyId key, const char *text)
{
    put_u32(out, UPDATE_ENTRY);
    put_u32(out, key);
    put_text(out, text);
}

void sandbox_info_put_rule(Buf *out, const char *rule, bool allows, int64_t until)
{
    put_u32(out, UPDATE_RULE);
    put_text(out, rule);
    put_u32(out, allows);
    put_u64(out, (uint64_t)until);
}
