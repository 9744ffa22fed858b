/* What an agent's profile means for the view, the environment and the command. No agent is named in code. */
#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "plan/agents.h"
#include "plan/parts.h"
#include "plan/resolve.h"
#include "run/places.h"

Strings agent_command(const Policy *policy, const Agent *agent, char *const *command)
{
    Strings words = {0};
    strings_add(&words, command[0]);
    const bool plain = command[1] && entries_have(&agent->values[KEY_AGENT_PLAIN_COMMANDS], command[1]);
    const KeyId last = policy_bool(policy, KEY_NESTED_SANDBOXES) ? KEY_AGENT_ARGUMENTS : KEY_AGENT_FLAT_ARGUMENTS;
    for (KeyId key = KEY_AGENT_ARGUMENTS; !plain && key <= last; key++)
        FOR_EACH (argument, &agent->values[key])
            strings_add(&words, argument->text);
    strings_add_all(&words, command + 1);
    return words;
}

static bool used_by_active(const Policy *policy, const char *path)
{
    FOR_EACH (agent, &policy->agents)
        for (KeyId key = KEY_AGENT_STATE; agent->active && key <= KEY_AGENT_STATE_FILES; key++)
            if (entries_have(&agent->values[key], path))
                return true;
    return false;
}

static void hide_state(Plan *plan, const Agent *agent)
{
    for (KeyId key = KEY_AGENT_STATE; key <= KEY_AGENT_STATE_FILES; key++)
        FOR_EACH (entry, &agent->values[key])
            if (!used_by_active(plan->policy, entry->text))
                view_add(&plan->view, (Rule){.kind = RULE_SECRET,
                                             .path = entry->text,
                                             .origin = entry->origin,
                                             .why = "an inactive agent's state"});
}

static void show_state(Plan *plan, const Agent *agent)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_STATE])
        view_make_dir(&plan->view, entry->text);
    plan_add_entries(plan, &agent->values[KEY_AGENT_STATE], KEY_AGENT_STATE, RULE_WRITE);
    plan_add_entries(plan, &agent->values[KEY_AGENT_STATE_FILES], KEY_AGENT_STATE_FILES, RULE_WRITE);
    plan_add_entries(plan, &agent->values[KEY_AGENT_READONLY], KEY_AGENT_READONLY, RULE_READ);
    FOR_EACH (entry, &agent->values[KEY_AGENT_PRIVATE])
        view_make_dir(&plan->view, entry->text);
    plan_add_entries(plan, &agent->values[KEY_AGENT_PRIVATE], KEY_AGENT_PRIVATE, RULE_SCRATCH);
}

static bool has_credential(const Plan *plan, const Agent *agent)
{
    struct stat info;
    FOR_EACH (file, &agent->values[KEY_AGENT_LOGIN_FILES])
        if (stat(file->text, &info) == 0 && info.st_size > (off_t)strlen("{}\n"))
            return true;
    FOR_EACH (name, &agent->values[KEY_AGENT_KEYS]) {
        const char *value = plan_get_env(plan, name->text);
        if (value && *value)
            return true;
    }
    return !agent->values[KEY_AGENT_KEYS].count && !agent->values[KEY_AGENT_LOGIN_FILES].count;
}

static void prepare_login(Plan *plan, const Agent *agent)
{
    const Entries *quiet = policy_list(plan->policy, KEY_SUPPRESS_AGENT_WARNINGS);
    if (!plan->request.env_is_ours || has_credential(plan, agent))
        return;
    FOR_EACH (port, &agent->values[KEY_AGENT_LOGIN_PORTS])
        strings_add_once(&plan->login_ports, port->text);
    const Entries *names = &agent->values[KEY_AGENT_KEYS];
    if (!entries_have(quiet, agent->name) && !entries_have(quiet, "all") && !entries_have(quiet, "true"))
        plan_warn(plan, "%s has no credential: log in inside%s%s; SUPPRESS_AGENT_WARNINGS += %s silences this",
                  agent->name, names->count ? ", or export " : "", names->count ? names->items[0].text : "",
                  agent->name);
}

void plan_agents(Plan *plan)
{
    const Policy *policy = plan->policy;
    FOR_EACH (agent, &policy->agents) {
        FOR_EACH (name, &agent->values[KEY_AGENT_COMMANDS])
            plan_add_stub(plan, name->text, "agent-stub");
        if (!agent->active) {
            hide_state(plan, agent);
            continue;
        }
        show_state(plan, agent);
        prepare_login(plan, agent);
        if (!policy_bool(policy, KEY_NESTED_SANDBOXES))
            plan_assign(plan, &agent->values[KEY_AGENT_FLAT_ENV]);
    }
    /* By name it is found through the stub, which adds the arguments. */
    const Agent *started = policy_agent_for(policy, plan->command.items[0]);
    if (started && started->active && strchr(plan->command.items[0], '/'))
        plan->command = agent_command(policy, started, plan->command.items);
}
