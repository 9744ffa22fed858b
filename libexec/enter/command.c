/* Starts the command with the descriptors and signal settings that agent-sandbox itself was started with. */
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/thread.h"
#include "enter.h"

#define NO_SUPERVISOR "cannot start the syscall supervisor, so the command was not run; see agent-sandbox-ctl doctor"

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

typedef struct {
    sem_t is_loaded;
    int listener, parent;
} Handover;

static void *hand_over_listener(void *argument)
{
    Handover *handover = argument;
    if (TEMP_FAILURE_RETRY(sem_wait(&handover->is_loaded)) < 0 ||
        !socket_hand_over(handover->parent, handover->listener))
        _exit(EXIT_OUR_FAILURE);
    return NULL;
}

/*
 * Once confined, the child cannot pass the seccomp listener with sendmsg, because that call would wait for the
 * supervisor, which needs the listener first. So a thread that is older than the filter passes it.
 */
static void confine_and_report(const JailSpec *spec, int ruleset, int parent)
{
    const bool is_supervised = spec->needs & NEED_SUPERVISOR;
    Handover handover = {.parent = parent};
    pthread_t thread;
    char is_watched;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        die_errno("cannot tie the command to the jail's first process");
    if (is_supervised &&
        (sem_init(&handover.is_loaded, 0, 0) < 0 || !thread_start(&thread, hand_over_listener, &handover)))
        die_errno(NO_SUPERVISOR);
    handover.listener = confine_command(spec, ruleset);
    if (is_supervised &&
        (sem_post(&handover.is_loaded) < 0 || pthread_join(thread, NULL) != 0 || read(parent, &is_watched, 1) != 1))
        _exit(EXIT_OUR_FAILURE);
    /* A jail that is joined has processes already, which could write our program through /proc/PID/exe. */
    if (spec->pids != PIDS_JOINED && prctl(PR_SET_DUMPABLE, 1, DUMPABLE_IN_EARNEST, 0, 0) < 0)
        die_errno("cannot let the syscall supervisor read the command's memory");
}

static void await_confinement(const JailSpec *spec, int child)
{
    int listener;
    if (!(spec->needs & NEED_SUPERVISOR))
        return;
    if (!wait_ready(child, POLLIN, NO_DEADLINE) || !socket_take_over(child, &listener))
        _exit(EXIT_OUR_FAILURE);
    if (listener < 0 || !supervisor_start(spec, listener) || !write_all(child, "", 1))
        die_errno(NO_SUPERVISOR);
}

void run_command(const JailSpec *spec, const Strings *env)
{
    if (spec->pids == PIDS_JOINED && isatty(STDIN_FILENO)) {
        if (setsid() < 0 || ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
            die_errno("cannot give the command its terminal");
    } else if (spec->own_group && setpgid(0, 0) < 0) {
        die_errno("cannot make a process group");
    }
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
    await_confinement(spec, ends[0]);
    sessions_prepare(ends[0]);
    return pid;
}
