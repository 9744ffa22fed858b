#include "plan/sandbox_info.h"

#include <fcntl.h>

#include "agent/sandbox_mode.h"
#include "base/files.h"
#include "state/places.h"

enum { BRIEF_MAX = 64 * 1024 * 1024 };

static const KeyId told_keys[] = {KEY_BLOCKED_ENV_VARS, KEY_BLOCKED_ENV_PATTERNS, KEY_ALLOWED_ENV_VARS,  KEY_CLEAR_ENV,
                                  KEY_BASIC_ENV_VARS,   KEY_NESTED_SANDBOXES,     KEY_SHARE_AGENT_LOGINS};
static const KeyId told_agent_keys[] = {KEY_AGENT_COMMANDS,       KEY_AGENT_STATE,         KEY_AGENT_ENV,
                                        KEY_AGENT_KEYS,           KEY_AGENT_ARGUMENTS,     KEY_AGENT_FLAT_ARGUMENTS,
                                        KEY_AGENT_PLAIN_COMMANDS, KEY_AGENT_URL_ARGUMENTS, KEY_AGENT_SANDBOX};

static void put_keys(Buf *out, const Entries *values, const KeyId *told, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        put_u32(out, (uint32_t)values[told[i]].count);
        FOR_EACH (entry, &values[told[i]]) {
            put_text(out, entry->text);
            put_u32(out, entry->origin.layer);
        }
    }
}

static void get_keys(Reader *in, Entries *values, const KeyId *told, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (uint32_t left = get_u32(in); left && !in->failed; left--) {
            const char *text = get_text(in);
            PUSH(&values[told[i]], (Entry){text, {(Layer)get_u32(in), "by this jail's policy", 0}});
        }
    }
}

void brief_encode(const Plan *plan, Buf *out)
{
    const Policy *policy = plan->policy;
    put_text(out, policy->project);
    put_text(out, plan->home);
    put_u32(out, plan_limits_given(plan));
    put_keys(out, policy->values, told_keys, COUNT(told_keys));
    put_u32(out, (uint32_t)policy->agents.count);
    FOR_EACH (agent, &policy->agents) {
        put_text(out, agent->name);
        put_u32(out, agent->active);
        put_keys(out, agent->values, told_agent_keys, COUNT(told_agent_keys));
    }
    put_u32(out, (uint32_t)plan->view.verdicts.count);
    FOR_EACH (verdict, &plan->view.verdicts) {
        put_text(out, verdict->path);
        put_u32(out, verdict->access);
        put_text(out, verdict->rule->why);
        put_u32(out, (verdict->rule->binding && verdict->rule->kind != RULE_OWN) ||
                         (verdict->rule->origin.layer == LAYER_ADMIN && verdict->rule->kind == RULE_DENY));
    }
    AUTO_BUF Buf network = {0};
    network_brief(plan, &network);
    put_bytes(out, network.data, network.size);
}

static void get_paths(Reader *in, Brief *brief)
{
    for (uint32_t left = get_u32(in); left && !in->failed; left--) {
        BriefPath path = {.path = get_text(in)};
        const uint32_t access = get_u32(in);
        path.access = access <= ACCESS_WRITE ? (Access)access : ACCESS_ABSENT;
        path.why = get_text(in);
        path.by_admin = get_u32(in);
        PUSH(&brief->paths, path);
    }
}

const Brief *brief_load(void)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_FREE char *path = jail_file("brief");
    if (!read_file(AT_FDCWD, path, BRIEF_MAX, &bytes))
        die("this works only inside a jail; outside, use agent-sandbox-ctl explain");
    Reader in = reader_of(bytes.data, bytes.size);
    Brief *brief = xmalloc(sizeof *brief);
    brief->policy.project = get_text(&in);
    brief->policy.user.home = get_text(&in);
    brief->limits = get_u32(&in);
    get_keys(&in, brief->policy.values, told_keys, COUNT(told_keys));
    for (uint32_t left = get_u32(&in); left && !in.failed; left--) {
        Agent agent = {.name = get_text(&in)};
        agent.active = get_u32(&in);
        get_keys(&in, agent.values, told_agent_keys, COUNT(told_agent_keys));
        PUSH(&brief->policy.agents, agent);
    }
    get_paths(&in, brief);
    const Reader network = get_bytes(&in);
    buf_add(&brief->network, network.next, network.left);
    if (!reader_done(&in))
        die("agent-sandbox was upgraded while this jail ran; start the jail again");
    return brief;
}
