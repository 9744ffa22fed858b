/* As git-remote-https. The real one still speaks git's protocol, but to the bridge. */
#include "base/environment.h"
#include "base/path.h"
#include "transport.h"

void act_as_remote_helper(int argc, char **argv)
{
    const char *dir = env_nonempty("GIT_EXEC_PATH");
    if (!dir)
        die("%s must be started by git", argv[0]);
    const char *real = format("%s/" REAL_EXEC_PATH_NAME "/%s", dir, path_name(argv[0]));
    Remote remote;
    /* A URL with a password does not parse, so it goes its own way. */
    if (argc != 3 || !remote_parse(argv[2], &remote, &(Error){0}) || remote.scheme == SCHEME_SSH)
        become(real, argv[0], argv);
    const bool is_covered = relay_covers(&remote);
    /* That is the jail's own server, or the key broker. No option would help with it. */
    if (!is_covered && equal(remote.host, "127.0.0.1"))
        become(real, argv[0], argv);
    if (!is_covered)
        run_directly(real, argv, &remote, false, 0);
    AUTO_FREE char *bridge = bridge_start();
    AUTO_FREE char *url = remote_text(&remote);
    argv[2] = format("%s%s", bridge, url);
    become(real, argv[0], argv);
}
