/* sandbox-notify: rings the terminal's bell. tmux forwards a bell, so it works through nested tmux sessions too. */
#include "base/files.h"
#include "jail/terminal.h"

static const char usage[] = "Usage: sandbox-notify [MESSAGE...]\n"
                            "Rings the bell of the user's terminal, through tmux inside and outside the jail.\n"
                            "The message is for agents' hooks, which pass one; it is not shown.\n";

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    AUTO_CLOSE const int terminal = open_users_terminal();
    /* Having no terminal is not an error: nobody is there to notify, and the agent's hook must not fail. */
    return terminal >= 0 && !write_all(terminal, "\a", 1);
}
