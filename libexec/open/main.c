/* Stands for xdg-open and $BROWSER. A jail has no browser, and must not steer the one outside, so it prints the URL. */
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "jail/terminal.h"

static const char usage[] = "Usage: sandbox-open URL|FILE...\n"
                            "Prints each on the user's terminal, for the user to open outside the jail.\n"
                            "xdg-open and $BROWSER lead here.\n";

/* Agents swallow the output of what they start, and keep the terminal in raw mode, where a line needs its own "\r". */
static bool show(const char *place, int terminal)
{
    AUTO_FREE char *path = strchr(place, ':') || !exists(place) ? NULL : absolute_path(place);
    AUTO_FREE char *safe = escaped(path ? path : place);
    AUTO_FREE char *line = format("agent-sandbox: open this outside the jail: %s%s\n", safe, terminal < 0 ? "" : "\r");
    return write_all(terminal < 0 ? STDERR_FILENO : terminal, line, strlen(line));
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    AUTO_CLOSE const int terminal = isatty(STDERR_FILENO) ? -1 : open_users_terminal();
    bool is_shown = false;
    for (int i = 1; i < argc; i++) {
        if (*argv[i] == '-')
            continue;
        is_shown |= terminal >= 0 && show(argv[i], terminal);
        is_shown |= show(argv[i], -1);
    }
    if (!is_shown)
        die_with(1, "name a URL or a file; see sandbox-open --help");
    return 0;
}
