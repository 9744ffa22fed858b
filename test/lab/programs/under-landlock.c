/* under-landlock COMMAND...: runs it as another tool's Landlock sandbox would, with every file open to it but no
 * mounts. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/message.h"
#include "kernel/landlock.h"

int main(int argc, char **argv)
{
    if (argc < 2)
        die("usage: under-landlock COMMAND...");
    const uint32_t rights = landlock_rights(landlock_abi());
    const int ruleset = landlock_ruleset(rights, 0), root = open("/", O_PATH | O_CLOEXEC);
    if (ruleset < 0 || !landlock_allow(ruleset, root, rights) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        !landlock_restrict(ruleset))
        die_errno("cannot apply Landlock");
    execvp(argv[1], argv + 1);
    die_errno("cannot run %s", argv[1]);
}
