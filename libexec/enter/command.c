/* Starts the command with the caller's descriptors and signal settings. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"
#include "enter.h"

static bool is_target(const PassedList *passed, int fd)
{
    FOR_EACH (item, passed)
        if (item->number == fd)
            return true;
    return false;
}

/* All of ours are close-on-exec, so only the numbers placed here reach the command. */
static void place_descriptors(const PassedList *passed)
{
    FOR_EACH (item, passed)
        for (int least = 3; is_target(passed, item->fd); least = item->fd + 1)
            if ((item->fd = fcntl(item->fd, F_DUPFD_CLOEXEC, least)) < 0)
                die_errno("cannot arrange the inherited descriptors");
    FOR_EACH (item, passed)
        if (dup2(item->fd, item->number) < 0)
            die_errno("cannot pass descriptor %d", item->number);
    for (int fd = 0; fd < 3; fd++)
        if (!is_target(passed, fd))
            close(fd);
}

static void restore_signals(const JailSpec *spec)
{
    sigset_t mask;
    sigemptyset(&mask);
    for (int number = 1; number < NSIG; number++) {
        (void)signal(number, spec->ignored >> (number - 1) & 1 ? SIG_IGN : SIG_DFL);
        if (spec->blocked >> (number - 1) & 1)
            sigaddset(&mask, number);
    }
    if (sigprocmask(SIG_SETMASK, &mask, NULL) < 0)
        die_errno("cannot restore the signal mask");
}

pid_t start_command(const JailSpec *spec, const Strings *env, const PassedList *passed)
{
    const pid_t pid = fork();
    if (pid < 0)
        die_errno("cannot start the command");
    if (pid > 0)
        return pid;
    place_descriptors(passed);
    if (spec->own_group && setpgid(0, 0) < 0)
        die_errno("cannot make a process group");
    if (chdir(spec->dir) < 0)
        die_errno("cannot start in %s, which the jail may not be granted", spec->dir);
    restore_signals(spec);
    environ = env->items;
    const char *name = spec->command.items[0];
    execvp(name, spec->command.items);
    if (errno == ENOENT || errno == ENOTDIR)
        die_with(EXIT_NOT_FOUND, "%s: command not found in the jail; check the name, or grant its directory with --ro",
                 name);
    die_with(EXIT_CANNOT_RUN, "%s: cannot run it: %s; check that it is a program with execute permission", name,
             strerror(errno));
}
