/*
 * as-user [-u NAME] [NAME=VALUE...] COMMAND...: becomes the command, as a lab user (default tester) with no privileges.
 * The suites start it many thousands of times, so it is one program, and not a script around setpriv and env.
 */
#include <err.h>
#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EXIT_OWN = 125, EXIT_NOT_RUNNABLE, EXIT_NOT_FOUND };

static void become(const char *name)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    const struct passwd *user = getpwnam(name);
    if (!user)
        errx(EXIT_OWN, "there is no user %s", name);
    const uid_t uid = user->pw_uid;
    const gid_t gid = user->pw_gid;
    if (setenv("HOME", user->pw_dir, 1) < 0 || setenv("USER", name, 1) < 0 || setenv("LOGNAME", name, 1) < 0 ||
        initgroups(name, gid) < 0 || setresgid(gid, gid, gid) < 0 || setresuid(uid, uid, uid) < 0 ||
        syscall(SYS_capset, &header, none) < 0)
        err(EXIT_OWN, "cannot become %s", name);
}

/* A shell starts background commands with SIGINT and SIGQUIT ignored. */
static void restore_signals(void)
{
    sigset_t none;
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL); /* some cannot be changed */
    sigemptyset(&none);
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        err(EXIT_OWN, "cannot unblock signals");
}

int main(int argc, char **argv)
{
    int first = argc > 2 && strcmp(argv[1], "-u") == 0 ? 3 : 1;
    become(first == 1 ? "tester" : argv[2]);
    restore_signals();
    for (; first < argc && strchr(argv[first], '='); first++)
        if (putenv(argv[first]) != 0)
            err(EXIT_OWN, "cannot set %s", argv[first]);
    if (first == argc)
        errx(EXIT_OWN, "usage: as-user [-u NAME] [NAME=VALUE...] COMMAND...");
    execvp(argv[first], argv + first);
    err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE, "%s", argv[first]);
}
