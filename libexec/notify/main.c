/* sandbox-notify: rings the terminal's bell. tmux forwards a bell, so it works through nested tmux sessions too. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

static const char usage[] = "Usage: sandbox-notify [MESSAGE...]\n"
                            "Rings the bell of the user's terminal, through tmux inside and outside the jail.\n"
                            "The message is for agents' hooks, which pass one; it is not shown.\n";

enum { ANCESTORS_MAX = 64 };

/* Agents run their hooks without a controlling terminal, so this finds the nearest ancestor that has one open. */
static int ancestors_terminal(void)
{
    uint64_t pid = (uint64_t)getppid();
    for (int steps = 0; pid > 1 && steps < ANCESTORS_MAX; steps++) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++) {
            AUTO_FREE char *link = format("/proc/%d/fd/%d", (int)pid, fd);
            struct stat info;
            AUTO_CLOSE int terminal =
                stat(link, &info) == 0 && S_ISCHR(info.st_mode) ? open(link, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
            if (terminal >= 0 && isatty(terminal))
                return take_fd(&terminal);
        }
        AUTO_FREE char *path = format("/proc/%d/stat", (int)pid);
        AUTO_FREE char *status = read_text(AT_FDCWD, path);
        AUTO_STRINGS Strings after_name = split(status ? strrchr(status, ')') : NULL, " ");
        if (after_name.count < 3 || !parse_unsigned(after_name.items[2], INT32_MAX, &pid))
            break;
    }
    return -1;
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    AUTO_CLOSE int terminal = open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0)
        terminal = ancestors_terminal();
    /* Having no terminal is not an error: nobody is there to notify, and the agent's hook must not fail. */
    return terminal >= 0 && !write_all(terminal, "\a", 1);
}
