/*
 * Replaces every mail program in the jail. It never prints its arguments, so text that was injected into them cannot
 * reach the agent as if it were an instruction from the sandbox.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"
#include "state/places.h"

static const char usage[] = "Usage: mail-stub\n"
                            "Answers for every mailer in an agent-sandbox jail: explains the refusal and exits 77.\n";

/* Tells the launcher, for the run's log. Errors are ignored, because a run without a log has no socket. */
static void report(const char *name)
{
    AUTO_FREE char *path = jail_file(MAIL_SOCKET_NAME);
    AUTO_CLOSE const int launcher = unix_datagram(path, false);
    (void)write_all(launcher, name, strlen(name));
}

int main(int argc, char **argv)
{
    if (argc && equal(path_name(argv[0]), "mail-stub"))
        help_if_asked(argc, argv, usage);
    report(argc ? path_name(argv[0]) : "");
    AUTO_FREE char *path = jail_file(path_name(JAIL_MAIL_TEXT));
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    if (!text)
        die_with(EXIT_MAIL_REFUSED, "mail is refused by policy; do not retry, and tell the user");
    (void)write_all(STDERR_FILENO, text, strlen(text));
    return EXIT_MAIL_REFUSED;
}
