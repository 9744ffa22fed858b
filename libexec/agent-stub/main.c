/* Stands for every known agent on the jail's PATH, however deep in shells or tmux it is started. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "plan/agents.h"
#include "plan/brief.h"
#include "run/places.h"

static const char usage[] =
    "Usage: a link to agent-stub, named like an agent, with the agent's arguments\n"
    "Starts an active agent with its profile's arguments, and names the option for an inactive one.\n";

static char *find_real(const char *name)
{
    AUTO_STRINGS Strings dirs = split(env_nonempty("PATH"), ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (!equal(*dir, JAIL_BIN_DIR) && access(path, X_OK) == 0 && !is_dir(path))
            return take_pointer(&path);
    }
    die_with(EXIT_NOT_FOUND, "%s: command not found in the jail; install it, or grant its directory with --ro", name);
}

int main(int argc, char **argv)
{
    const char *name = argc ? path_name(argv[0]) : "agent-stub";
    if (equal(name, "agent-stub"))
        help_if_asked(argc, argv, usage);
    const Policy *policy = &brief_load()->policy;
    const Agent *agent = policy_agent_for(policy, name);
    if (!agent)
        die("no agent has the command %s; see agent-stub --help", name);
    AUTO_FREE char *real = find_real(name);
    if (!agent->active)
        die_with(
            EXIT_CANNOT_RUN,
            "%s is not active in this jail, so by policy its login and history are hidden; restart with --agent %s",
            name, agent->name);
    const Strings command = agent_command(policy, agent, argv);
    execv(real, command.items);
    die_with(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s: %s", real, strerror(errno));
}
