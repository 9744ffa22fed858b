/* Remotes that GIT_REMOTES does not cover. They may need no login, or the user may have granted a key on purpose. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "state/live.h"
#include "state/places.h"
#include "transport.h"

static bool is_this_program(const char *path)
{
    AUTO_FREE char *target = read_link(AT_FDCWD, path);
    return target && equal(path_name(target), "git-transport");
}

char *find_real(const char *name)
{
    AUTO_STRINGS Strings dirs = split(env_nonempty("PATH"), ":");
    STRINGS_ADD(&dirs, "/usr/local/bin", "/usr/bin");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (access(path, X_OK) == 0 && !is_dir(path) && !is_this_program(path))
            return take_pointer(&path);
    }
    return NULL;
}

void become(const char *program, const char *name, char **argv)
{
    if (!program)
        die_with(EXIT_NOT_FOUND, "%s: command not found in the jail; install it, or grant its directory with --ro",
                 name);
    argv[0] = (char *)program;
    execv(program, argv);
    die_with(EXIT_CANNOT_RUN, "cannot run %s: %s", program, strerror(errno));
}

static void suggest_option(const Remote *remote, bool pushes)
{
    AUTO_FREE char *desk = jail_file(REQUEST_SOCKET_NAME);
    AUTO_FREE char *url = remote_location(remote);
    AUTO_FREE char *advice = how_to_allow("--git-remote", url, exists(desk));
    say("git ran without the user's credentials, because GIT_REMOTES does not cover this remote. %s%s", advice,
        pushes ? ". A push also needs --git-push BRANCH" : "");
    if (!has_relay())
        return;
    /* The relay closes the connection once it has written its record. */
    AUTO_CLOSE const int relay = relay_open(&(RelayCall){.kind = CALL_REFUSED, .text = url});
    (void)wait_ready(relay, POLLIN, NO_DEADLINE);
}

void run_directly(const char *program, char **argv, const Remote *remote, bool pushes, int failure)
{
    const pid_t parent = getpid(), child = fork();
    if (child < 0)
        die_errno("cannot start a process");
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent))
        _exit(EXIT_OUR_FAILURE);
    if (child == 0)
        become(program, path_name(argv[0]), argv);
    const int status = wait_for(child);
    if (!program || (WIFEXITED(status) && WEXITSTATUS(status) && (!failure || WEXITSTATUS(status) == failure)))
        suggest_option(remote, pushes);
    exit_like(status);
}
