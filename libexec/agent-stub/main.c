/* Stands for every known agent, and for tmux, on the jail's PATH, however deep in shells or tmux it is started. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "agent/profile.h"
#include "agent/sandbox_mode.h"
#include "agent/trail.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "explain/inside.h"
#include "state/places.h"

static const char usage[] =
    "Usage: a link to agent-stub, named like an agent or tmux, with that program's arguments\n"
    "Starts an active agent with its profile's arguments, and names the option for an inactive one.\n";

/* A script that takes its own directory off PATH and starts the name again comes here a second time. */
static Trail trail_so_far(Strings *command)
{
    Trail trail = trail_parse(env_nonempty(TRAIL_VARIABLE));
    if (trail.is_script && trail_is_of_this_process(&trail) && trail_is_for(&trail, command->items[0]))
        (void)trail_comes_back(&trail, command); /* both signs are there */
    return trail;
}

/* Settings are often links into a repository of dotfiles, which the jail does not show unasked. */
static void warn_of_dead_links(const char *dir)
{
    AUTO_STRINGS Strings names = {0};
    if (!list_dir(AT_FDCWD, dir, &names))
        return;
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        AUTO_FREE char *target = access(path, F_OK) < 0 ? read_link(AT_FDCWD, path) : NULL;
        if (target)
            warn("%s links to %s, which is not in the jail; if the link is yours, grant that with --ro", path, target);
    }
}

static void prepare(const Agent *agent, const char *name)
{
    if (!agent->active)
        die_with(
            EXIT_CANNOT_RUN,
            "%s is not active in this jail, so by policy its login and history are hidden; restart with --agent %s",
            name, agent->name);
    FOR_EACH (dir, &agent->values[KEY_AGENT_STATE])
        warn_of_dead_links(dir->text);
}

/* The launcher has done this for the jail's own command, but not for an agent that is started later. */
static void require_limits(const SandboxInfo *info, const Agent *agent, const Strings *command)
{
    if (policy_bool(info->policy, KEY_NESTED_SANDBOXES))
        return;
    const Strings files = inner_sandbox_files(info->policy, agent);
    const InnerSandbox wanted = inner_sandbox_wanted(info->policy, agent, command, &files);
    inner_sandbox_require(info->policy, agent, &wanted);
    if (wanted.limits & ~info->limits)
        die_with(EXIT_CANNOT_RUN,
                 "%s was not started, because this jail allows more than its %s mode (%s) does. Start it from outside "
                 "with `agent-sandbox %s`, and the jail will enforce that mode. %s",
                 agent->name, wanted.mode, wanted.source, path_name(command->items[0]),
                 inner_sandbox_advice(info->policy, agent));
}

static bool holds_exported_key(const Agent *agent, const char *text)
{
    FOR_EACH (name, &agent->values[KEY_AGENT_KEYS])
        if (env_nonempty(name->text) && strstr(text, env_nonempty(name->text)))
            return true;
    return false;
}

/* A saved stand-in is no login of its own: it must still go to the key broker. */
static bool has_login(const Agent *agent)
{
    FOR_EACH (file, &agent->values[KEY_AGENT_LOGIN_FILES]) {
        AUTO_FREE char *text = read_text(AT_FDCWD, file->text);
        if (text && (off_t)strlen(text) >= LOGIN_SIZE_MIN && !holds_exported_key(agent, text))
            return true;
    }
    return false;
}

int main(int argc, char **argv)
{
    const char *name = argc ? path_name(argv[0]) : "agent-stub";
    if (equal(name, "agent-stub"))
        help_if_asked(argc, argv, usage);
    const SandboxInfo info = sandbox_info_load();
    const Policy *policy = info.policy;
    const Agent *agent = policy_agent_for(policy, name);
    if (agent)
        prepare(agent, name);
    else if (!equal(name, "tmux"))
        die("no agent has the command %s; see agent-stub --help", name);
    AUTO_STRINGS Strings given = {0};
    strings_add_all(&given, argv);
    Trail trail = trail_so_far(&given);
    AUTO_FREE char *real = trail_choose(&trail, trail.is_returning ? given.items[0] : name);
    /* Behind a wrapper that changed nothing, this has been checked, with the options that were then left out. */
    if (agent && !trail.is_unchanged)
        require_limits(&info, agent, &given);
    const Strings env = env_current();
    AUTO_FREE char *run_dir = jail_file("");
    const Command command = agent_command(policy, given.items, &env, run_dir, agent && has_login(agent));
    trail_exec(&trail, real, &command);
}
