/* Replaces every mail program in the jail. */
#include "base/path.h"
#include "jail/refusal.h"

static const char usage[] = "Usage: mail-stub\n"
                            "Answers for every mailer in an agent-sandbox jail: explains the refusal and exits 77.\n";

int main(int argc, char **argv)
{
    if (argc && equal(path_name(argv[0]), "mail-stub"))
        help_if_asked(argc, argv, usage);
    refuse_program(argc ? argv[0] : "", JAIL_MAIL_TEXT, "mail is refused by policy; do not retry, and tell the user");
}
