/* What agents' profiles mean for the environment and the command. No agent is named in code. */
#include "plan/agents.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/sandbox_mode.h"
#include "base/environment.h"
#include "base/path.h"
#include "base/system.h"
#include "plan/parts.h"

/* All of them, or none if a variable is not set. */
static void add_url_arguments(Strings *words, const Agent *agent, const Strings *env)
{
    AUTO_STRINGS Strings filled = {0};
    FOR_EACH (argument, &agent->values[KEY_AGENT_URL_ARGUMENTS]) {
        const char *open = strchr(argument->text, '{');
        AUTO_FREE char *name = open ? xstrndup(open + 1, strcspn(open + 1, "}")) : NULL;
        AUTO_FREE char *place = format("{%s}", name ? name : "");
        const char *url = name ? env_get(env, name) : "";
        if (!url || (name && !*url))
            return;
        strings_take(&filled, replaced(argument->text, place, url));
    }
    strings_add_all(words, filled.items);
}

static void add_arguments(Strings *words, const Policy *policy, const Agent *agent, const Strings *env)
{
    add_url_arguments(words, agent, env);
    FOR_EACH (argument, &agent->values[KEY_AGENT_ARGUMENTS])
        strings_add(words, argument->text);
    if (!policy_bool(policy, KEY_NESTED_SANDBOXES))
        FOR_EACH (argument, &agent->values[KEY_AGENT_FLAT_ARGUMENTS])
            strings_add(words, argument->text);
}

Strings agent_command(const Policy *policy, char *const *command, const Strings *env)
{
    const Agent *agent = policy_agent_for(policy, command[0]);
    Strings words = {0};
    strings_add(&words, command[0]);
    if (equal(path_name(command[0]), "tmux"))
        STRINGS_ADD(&words, "-f", JAIL_TMUX_CONF);
    const bool takes_ours =
        agent && agent->active && !(command[1] && entries_have(&agent->values[KEY_AGENT_PLAIN_COMMANDS], command[1]));
    if (takes_ours)
        add_arguments(&words, policy, agent, env);
    /* An option that chooses a mode would outrank ours, and the jail enforces that mode already. */
    for (command++; takes_ours && !policy_bool(policy, KEY_NESTED_SANDBOXES) && *command && !equal(*command, "--");) {
        const size_t dropped = inner_sandbox_option(agent, command);
        if (!dropped)
            strings_add(&words, *command);
        command += dropped ? dropped : 1;
    }
    strings_add_all(&words, command);
    return words;
}

bool agent_login_exists(const Plan *plan, const Entry *file)
{
    struct stat info;
    return policy_bool(plan->policy, KEY_SHARE_AGENT_LOGINS) && stat(file->text, &info) == 0 &&
           info.st_size > (off_t)strlen("{}\n");
}

static bool has_credential(const Plan *plan, const Agent *agent)
{
    FOR_EACH (file, &agent->values[KEY_AGENT_LOGIN_FILES])
        if (agent_login_exists(plan, file))
            return true;
    FOR_EACH (name, &agent->values[KEY_AGENT_KEYS]) {
        const char *value = plan_get_env(plan, name->text);
        if (value && *value)
            return true;
    }
    return !agent->values[KEY_AGENT_KEYS].count && !agent->values[KEY_AGENT_LOGIN_FILES].count;
}

static void warn_of_no_credential(Plan *plan, const Agent *agent)
{
    const Entries *quiet = policy_list(plan->policy, KEY_SUPPRESS_AGENT_WARNINGS);
    if (entries_have(quiet, agent->name) || entries_have(quiet, "all") || entries_have(quiet, "true"))
        return;
    const Entries *names = &agent->values[KEY_AGENT_KEYS];
    const char *name = names->count ? names->items[0].text : NULL;
    AUTO_FREE char *mend = NULL;
    if (!policy_bool(plan->policy, KEY_SHARE_AGENT_LOGINS))
        mend = xstrdup("SHARE_AGENT_LOGINS is false, and a login inside lasts for this run");
    else if (!name)
        mend = xstrdup("log in inside");
    else
        mend = format("%sexport %s", agent->values[KEY_AGENT_LOGIN_FILES].count ? "log in inside, or " : "", name);
    plan_warn(plan, "%s has no credential: %s; SUPPRESS_AGENT_WARNINGS += %s silences this", agent->name, mend,
              agent->name);
}

/* The port is not held otherwise, as a login outside needs the same one. */
static void prepare_login(Plan *plan, const Agent *agent)
{
    const bool asked =
        policy_agent_for(plan->policy, plan->command.items[0]) == agent && strings_have(&plan->command, "login");
    if (!plan->request.env_is_ours || (!asked && has_credential(plan, agent)))
        return;
    FOR_EACH (port, &agent->values[KEY_AGENT_LOGIN_PORTS])
        strings_add_once(&plan->login_ports, port->text);
    if (!asked)
        warn_of_no_credential(plan, agent);
}

static void set_variables(Plan *plan, const Agent *agent)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_DEFAULT_ENV]) {
        AUTO_FREE char *name = env_name(entry->text);
        if (!plan_get_env(plan, name))
            plan_assign_for(plan, KEY_AGENT_DEFAULT_ENV, entry, entry->text);
    }
    if (!policy_bool(plan->policy, KEY_NESTED_SANDBOXES))
        plan_assign(plan, KEY_AGENT_FLAT_ENV, &agent->values[KEY_AGENT_FLAT_ENV]);
}

static bool is_on_path(const Plan *plan, const char *name)
{
    AUTO_STRINGS Strings dirs = split(plan_get_env(plan, "PATH"), ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (access(path, X_OK) == 0)
            return true;
    }
    return false;
}

static void nest_tmux(Plan *plan)
{
    AUTO_FREE char *text = shipped_text("profiles/tmux.conf");
    view_file(&plan->view, JAIL_TMUX_CONF, text, "the settings of a nested tmux");
    if (is_on_path(plan, "tmux"))
        plan_add_stub(plan, "tmux", "agent-stub");
}

static void add_stubs(Plan *plan, const Agent *agent)
{
    FOR_EACH (name, &agent->values[KEY_AGENT_COMMANDS]) {
        if (strpbrk(name->text, "/=") || !*name->text || *name->text == '.')
            die("%s: AGENT_COMMANDS takes the name of a command, not '%s'", origin_text(name->origin), name->text);
        plan_add_stub(plan, name->text, "agent-stub");
    }
}

void plan_agents(Plan *plan)
{
    FOR_EACH (agent, &plan->policy->agents) {
        add_stubs(plan, agent);
        plan_agent_state(plan, agent);
        if (agent->active)
            set_variables(plan, agent);
    }
    FOR_EACH (agent, &plan->policy->agents)
        if (agent->active)
            prepare_login(plan, agent);
    nest_tmux(plan);
}

/* By name it is found through the stub, which adds the arguments. */
void plan_agent_command(Plan *plan)
{
    if (!strchr(plan->command.items[0], '/') || path_within(plan->command.items[0], JAIL_BIN_DIR))
        return;
    AUTO_STRINGS Strings env = plan_environment(plan);
    plan->command = agent_command(plan->policy, plan->command.items, &env);
}
