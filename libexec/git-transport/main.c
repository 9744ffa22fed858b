/*
 * Stands for ssh, git-remote-https and git-lfs in the jail. For a remote that GIT_REMOTES covers it calls the git
 * relay, and for anything else it runs the real program. It is no barrier: the relay makes every decision again.
 */
#include "base/path.h"
#include "base/process.h"
#include "transport.h"

static const char usage[] =
    "Usage: a link to git-transport, named ssh, git-remote-https, git-remote-http or git-lfs, with its arguments\n"
    "Sends git's traffic for the remotes of --git-remote to the git relay, and otherwise runs the real program.\n";

int main(int argc, char **argv)
{
    const char *name = argc ? path_name(argv[0]) : "";
    reserve_standard_descriptors();
    if (equal(name, "ssh"))
        act_as_ssh(argc, argv);
    if (starts_with(name, "git-remote-"))
        act_as_remote_helper(argc, argv);
    if (equal(name, "git-lfs"))
        act_as_lfs(argc, argv);
    help_if_asked(argc, argv, usage);
    die("git-transport is started by git, under another name; see --help");
}
