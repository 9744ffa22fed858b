#include "plan/sandbox_info.h"

#include "policy/subset.h"

/* The helpers inside are those of the installation as it is now, which may have been upgraded since the launch. */
enum { FORMAT = 2 };

void sandbox_info_encode(const Plan *plan, Buf *out)
{
    static const KeyId told[] = {VARIABLE_RULE_KEYS,       KEY_NESTED_SANDBOXES,    KEY_AGENT_COMMANDS,
                                 KEY_AGENT_STATE,          KEY_AGENT_ARGUMENTS,     KEY_AGENT_FLAT_ARGUMENTS,
                                 KEY_AGENT_PLAIN_COMMANDS, KEY_AGENT_URL_ARGUMENTS, KEY_AGENT_SANDBOX};
    Policy policy = *plan->policy;
    policy.user.home = plan->survey->places.home;
    put_u32(out, FORMAT);
    put_u32(out, KEY_COUNT);
    policy_put_subset(out, &policy, told, COUNT(told));
    put_u32(out, limits_given(plan->policy, plan->survey));
    put_u32(out, (uint32_t)plan->view.verdicts.count);
    FOR_EACH (verdict, &plan->view.verdicts) {
        const Rule *rule = verdict->rule;
        put_text(out, verdict->path);
        put_u32(out, verdict->access);
        put_text(out, rule->why);
        put_u32(out, (rule->binding && rule->kind != RULE_OWN) ||
                         (rule->origin.layer == LAYER_ADMIN && rule->kind == RULE_DENY));
    }
    put_u32(out, plan->network.mode);
    filter_put(out, &plan->network.gate.filter);
}

static PathInfo get_path(Reader *in)
{
    PathInfo path = {.path = get_text(in)};
    const uint32_t access = get_u32(in);
    path.access = access <= ACCESS_WRITE ? (Access)access : ACCESS_ABSENT;
    path.why = get_text(in);
    path.by_admin = get_u32(in);
    return path;
}

bool sandbox_info_decode(const Buf *bytes, SandboxInfo *info)
{
    Reader in = reader_of(bytes->data, bytes->size);
    /* Keys go by number, so the table of keys must be the same too. */
    const uint32_t version = get_u32(&in);
    if (version != FORMAT || get_u32(&in) != KEY_COUNT)
        return false;
    info->policy = policy_get_subset(&in);
    info->limits = get_u32(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&info->paths, get_path(&in));
    const uint32_t mode = get_u32(&in);
    info->network = (NetworkMode)mode;
    filter_get(&in, &info->filter);
    return reader_done(&in) && mode <= NETWORK_ISOLATED;
}
