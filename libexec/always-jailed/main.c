/* Stands for a command on the user's PATH, outside, so that a module can make that command start in a jail. */
#include <unistd.h>

#include "base/path.h"
#include "base/system.h"
#include "frontend/nested.h"

static const char usage[] = "Usage: a link to always-jailed, named like a command, with that command's arguments\n"
                            "Starts the next command of that name on PATH in a jail, or in the one that it is in.\n";

int main(int argc, char **argv)
{
    if (!argc || equal(path_name(argv[0]), "always-jailed")) {
        help_if_asked(argc, argv, usage);
        die("always-jailed works through a link that is named like a command; see --help");
    }
    AUTO_STRINGS Strings command = {0};
    strings_add(&command, path_name(argv[0]));
    strings_add_all(&command, argv + 1);
    run_if_jailed(&command);

    AUTO_FREE char *front_end = path_join(prefix_dir(), "bin/agent-sandbox");
    AUTO_STRINGS Strings words = {0};
    STRINGS_ADD(&words, "agent-sandbox", "--");
    strings_add_all(&words, command.items);
    execv(front_end, words.items);
    die_errno("cannot run %s, so %s was not started", front_end, command.items[0]);
}
