/* What agents' profiles mean for the variables, the login and the command. */
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "plan/parts.h"

bool agent_login_exists(const Policy *policy, const Survey *survey, const Entry *file)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, file->text);
    return policy_bool(policy, KEY_SHARE_AGENT_LOGINS) && !found.problem && found.info.st_size >= LOGIN_SIZE_MIN;
}

bool agent_has_login(const Policy *policy, const Survey *survey, const Agent *agent)
{
    FOR_EACH (file, &agent->values[KEY_AGENT_LOGIN_FILES])
        if (agent_login_exists(policy, survey, file))
            return true;
    return false;
}

/* A site's route may take its key from a variable of another name. */
static bool is_set_by_route(const Survey *survey, const char *variable)
{
    AUTO_FREE char *start = format("%s=", variable);
    FOR_EACH (source, &survey->keys.sources)
        FOR_EACH (assignment, &source->credential->values[KEY_INSIDE_ENV])
            if (source->is_named && source->stand_in && !source->credential->objection &&
                starts_with(assignment->text, start))
                return true;
    return false;
}

static bool has_credential(const Policy *policy, const Survey *survey, const Agent *agent, const Environment *env)
{
    const ProviderUse cloud = provider_use(policy, survey, agent, env);
    if (cloud.is_provided || cloud.is_needed)
        return cloud.is_provided;
    if (agent_has_login(policy, survey, agent))
        return true;
    FOR_EACH (name, &agent->values[KEY_AGENT_KEYS]) {
        const char *value = environment_get(env, name->text);
        if ((value && *value) || is_set_by_route(survey, name->text))
            return true;
    }
    return !agent->values[KEY_AGENT_KEYS].count && !agent->values[KEY_AGENT_LOGIN_FILES].count;
}

static void warn_of_no_credential(const Policy *policy, const Agent *agent, const char *for_cloud, Notices *notices)
{
    const Entries *quiet = policy_list(policy, KEY_SUPPRESS_AGENT_WARNINGS);
    if (entries_have(quiet, agent->name) || entries_have(quiet, "all") || entries_have(quiet, "true"))
        return;
    const Entries *names = &agent->values[KEY_AGENT_KEYS];
    AUTO_FREE char *fix = NULL;
    if (for_cloud)
        fix = xstrdup(for_cloud);
    else if (!policy_bool(policy, KEY_SHARE_AGENT_LOGINS))
        fix = xstrdup("SHARE_AGENT_LOGINS is false, and a login inside lasts for this run");
    else if (!names->count)
        fix = xstrdup("log in inside");
    else
        fix = format("%sexport %s", agent->values[KEY_AGENT_LOGIN_FILES].count ? "log in inside, or " : "",
                     names->items[0].text);
    notice(notices, "%s has no credential: %s; SUPPRESS_AGENT_WARNINGS += %s silences this", agent->name, fix,
           agent->name);
}

/* A callback port is published only when a login is likely, because a login outside the jail needs the same port. */
PortPairs plan_logins(const Policy *policy, const Survey *survey, const NetworkPlan *network, const Environment *env,
                      Notices *notices)
{
    const Strings *command = &survey->request.command;
    PortPairs ports = {0};
    FOR_EACH (agent, &policy->agents) {
        const bool asked = policy_agent_for(policy, command->items[0]) == agent && strings_have(command, "login");
        if (!agent->active || !survey->request.env_is_ours || (!asked && has_credential(policy, survey, agent, env)))
            continue;
        FOR_EACH (port, &agent->values[KEY_AGENT_LOGIN_PORTS])
            add_login_port(network, port->text, &ports);
        if (!asked)
            warn_of_no_credential(policy, agent, provider_use(policy, survey, agent, env).fix, notices);
    }
    return ports;
}

static void set_for_agent(const Assigner *to, const Agent *agent)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_DEFAULT_ENV]) {
        AUTO_FREE char *name = env_name(entry->text);
        if (!environment_get(to->env, name))
            assign_configured(to, KEY_AGENT_DEFAULT_ENV, entry, entry->text);
    }
    if (!policy_bool(to->policy, KEY_NESTED_SANDBOXES))
        FOR_EACH (entry, &agent->values[KEY_AGENT_FLAT_ENV])
            assign_configured(to, KEY_AGENT_FLAT_ENV, entry, entry->text);
}

void set_agent_variables(const Assigner *to)
{
    FOR_EACH (agent, &to->policy->agents)
        if (agent->active)
            set_for_agent(to, agent);
}

void add_agent_stubs(const Policy *policy, const Survey *survey, Stubs *stubs)
{
    AUTO_STRINGS Strings names = {0};
    FOR_EACH (agent, &policy->agents) {
        FOR_EACH (name, &agent->values[KEY_AGENT_COMMANDS]) {
            if (strpbrk(name->text, "/=") || !*name->text || *name->text == '.')
                die("%s: AGENT_COMMANDS takes the name of a command, not '%s'", origin_text(name->origin), name->text);
            strings_add(&names, name->text);
        }
    }
    if (survey->agents.has_tmux)
        strings_add(&names, "tmux");
    add_stubs(stubs, &names, "agent-stub");
}

/* A command that is given by name is found through the stub, which adds the profile's arguments. */
Command plan_command(const Policy *policy, const Survey *survey, const Environment *env)
{
    const Strings *words = &survey->request.command;
    if (!strchr(words->items[0], '/') || path_within(words->items[0], survey->inside.bin_dir))
        return (Command){.words = *words};
    AUTO_STRINGS Strings variables = environment_list(env);
    const Agent *agent = policy_agent_for(policy, words->items[0]);
    return agent_command(policy, words->items, &variables, survey->inside.run_dir,
                         agent && agent->active && agent_has_login(policy, survey, agent));
}
