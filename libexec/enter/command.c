/* Starts the command with the descriptors and signal settings that agent-sandbox itself was started with. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "enter.h"
#include "seccomp/notify.h"

static bool is_target(const PassedList *passed, int fd)
{
    FOR_EACH (item, passed)
        if (item->number == fd)
            return true;
    return false;
}

/* Our own descriptors are all close-on-exec, so the command inherits only those that are placed here. */
static void place_descriptors(const PassedList *passed)
{
    FOR_EACH (item, passed)
        for (int least = 3; is_target(passed, item->fd); least = item->fd + 1)
            if ((item->fd = fcntl(item->fd, F_DUPFD_CLOEXEC, least)) < 0)
                die_errno("cannot arrange the inherited descriptors");
    FOR_EACH (item, passed)
        if (dup2(item->fd, item->number) < 0)
            die_errno("cannot pass descriptor %d; close it, or raise ulimit -n", item->number);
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

/*
 * The child cannot pass the seccomp listener with sendmsg, because that call would wait for the supervisor, which needs
 * the listener first. So the child writes the descriptor's number, and the parent copies it with pidfd_getfd.
 */
static void confine_and_report(const JailSpec *spec, int ruleset, int parent)
{
    if (prctl(PR_SET_DUMPABLE, 1) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        die_errno("cannot tie the command to the jail's first process");
    AUTO_CLOSE const int listener = confine_command(spec, ruleset);
    char taken;
    if (!write_all(parent, &listener, sizeof listener) || (listener >= 0 && read(parent, &taken, 1) != 1))
        _exit(EXIT_OUR_FAILURE);
}

static void await_confinement(const JailSpec *spec, pid_t command, int child)
{
    int number;
    if (read(child, &number, sizeof number) != sizeof number)
        _exit(EXIT_OUR_FAILURE);
    const int listener = number < 0 ? -1 : copy_descriptor_of(command, number);
    if (number >= 0 && (listener < 0 || !supervisor_start(spec, listener) || !write_all(child, "", 1)))
        die_errno("cannot start the syscall supervisor, so the command was not run; see agent-sandbox-ctl doctor");
}

void run_command(const JailSpec *spec, const Strings *env)
{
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

pid_t start_command(const JailSpec *spec, int ruleset, const Strings *env, const PassedList *passed)
{
    int ends[2];
    const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        die_errno("cannot start the command");
    close(ends[pid > 0]);
    if (pid == 0) {
        confine_and_report(spec, ruleset, ends[1]);
        if (spec->takes_sessions)
            spawner_start(spec, env, ends[1]);
        place_descriptors(passed);
        run_command(spec, env);
    }
    await_confinement(spec, pid, ends[0]);
    sessions_prepare(ends[0]);
    return pid;
}
