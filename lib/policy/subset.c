#include "policy/subset.h"

static void put_values(Buf *out, const Entries *values, const KeyId *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        FOR_EACH (entry, &values[wanted[i]]) {
            put_u32(out, wanted[i]);
            put_text(out, entry->text);
            put_u32(out, entry->origin.layer);
        }
    }
    put_u32(out, KEY_COUNT);
}

void policy_put_subset(Buf *out, const Policy *policy, const KeyId *wanted, size_t count)
{
    put_text(out, policy->project);
    put_text(out, policy->user.home);
    put_text(out, policy->user.account_home);
    put_values(out, policy->values, wanted, count);
    put_u32(out, (uint32_t)policy->agents.count);
    FOR_EACH (agent, &policy->agents) {
        put_text(out, agent->name);
        put_u32(out, agent->active);
        put_u32(out, agent->is_command);
        put_values(out, agent->values, wanted, count);
    }
}

static void get_values(Reader *in, Entries *values)
{
    for (uint32_t key; (key = get_u32(in)) < KEY_COUNT && !in->failed;) {
        const char *text = get_text(in);
        PUSH(&values[key], (Entry){text, {(Layer)get_u32(in), "by this jail's policy", 0}});
    }
}

Policy *policy_get_subset(Reader *in)
{
    Policy *policy = xmalloc(sizeof *policy);
    policy->project = get_text(in);
    policy->user.home = get_text(in);
    policy->user.account_home = get_text(in);
    get_values(in, policy->values);
    for (uint32_t left = get_u32(in); left && !in->failed; left--) {
        Agent agent = {.name = get_text(in)};
        agent.active = get_u32(in);
        agent.is_command = get_u32(in);
        get_values(in, agent.values);
        PUSH(&policy->agents, agent);
    }
    return policy;
}
