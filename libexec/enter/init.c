/*
 * The jail's init process. The command must get each signal exactly once, whether it was sent to the launcher alone or
 * to the launcher's whole process group. Init is in that group too, so it notes the signals that it receives itself.
 * When the launcher forwards one of those, init knows that the rest of the group already has it.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descendants.h"
#include "base/system.h"
#include "enter.h"
#include "kernel/landlock.h"

typedef struct {
    const JailSpec *spec;
    pid_t command;
    int signals;
    bool sent_to_group[NSIG];
    bool is_terminated;
} Init;

void drop_pending_signals(void)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0 || signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        die_errno("cannot block signals");
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
}

static void read_signals(Init *init)
{
    struct signalfd_siginfo info;
    while (read(init->signals, &info, sizeof info) == sizeof info) {
        const bool from_outside = info.ssi_pid == 0 || (init->spec->pids == PIDS_SHARED && info.ssi_signo != SIGCHLD);
        if (from_outside && info.ssi_signo < NSIG && (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP))
            init->sent_to_group[info.ssi_signo] = true;
    }
}

/* ESRCH only means that the target has just exited. No other error is expected, as init may signal the whole jail. */
static void send_signal(pid_t target, int number)
{
    if (kill(target, number) < 0 && errno != ESRCH)
        warn("cannot pass on signal %d", number);
}

static void signal_all(const JailSpec *spec, int number)
{
    if (spec->pids != PIDS_SHARED || spec->scopes & SCOPE_SIGNALS)
        send_signal(-1, number);
    else
        descendants_signal(number, NULL);
}

void end_the_others(const JailSpec *spec)
{
    signal_all(spec, SIGKILL);
    if (spec->pids != PIDS_AS_INIT)
        descendants_end(NULL);
    while (spec->pids == PIDS_AS_INIT && waitpid(-1, NULL, __WALL) > 0)
        continue;
}

static _Noreturn void give_up(const JailSpec *spec)
{
    end_the_others(spec);
    _exit(EXIT_OUR_FAILURE);
}

static void pass_on(Init *init, int number)
{
    if (number <= 0 || number >= NSIG)
        return;
    read_signals(init);
    const bool to_group = init->sent_to_group[number];
    init->sent_to_group[number] = false;
    const pid_t group = getpgid(init->command);
    if (!to_group)
        send_signal(init->command, number);
    else if (group > 0 && group != getpgrp())
        send_signal(-group, number);
}

static void handle_launcher_message(Init *init)
{
    AUTO_RECEIVED JailReceived message = {0};
    if (!jail_receive(JAIL_CONTROL_FD, &message, NO_DEADLINE))
        give_up(init->spec);
    if (message.type == JAIL_SIGNAL)
        pass_on(init, message.number);
    if (message.type == JAIL_SESSION && message.frame.fd_count)
        session_add(message.number, take_fd(&message.frame.fds[0]));
    init->is_terminated |= message.type == JAIL_TERMINATE;
    if (message.type == JAIL_TERMINATE)
        signal_all(init->spec, message.number);
    if (message.type == JAIL_CONTINUE || message.type == JAIL_TERMINATE)
        signal_all(init->spec, SIGCONT);
}

/* Stops the whole jail before the user's shell gets the terminal back, so that no process can read what is typed. */
static void suspend(const JailSpec *spec, int number)
{
    signal_all(spec, SIGSTOP);
    if (!jail_send(JAIL_CONTROL_FD, JAIL_STOPPED, number, NULL, NULL, 0))
        give_up(spec);
}

static bool reap(const Init *init, int *status)
{
    for (pid_t pid; (pid = waitpid(-1, status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid == init->command && !WIFSTOPPED(*status))
            return true;
        if (pid == init->command && !init->spec->own_group)
            suspend(init->spec, WSTOPSIG(*status));
        if (!WIFSTOPPED(*status))
            sessions_note_exit(pid, *status);
    }
    return false;
}

/* Waits for anything to happen, and says whether the launcher has spoken. */
static bool await_event(const Init *init)
{
    PollList watched = {0};
    PUSH(&watched, (struct pollfd){JAIL_CONTROL_FD, POLLIN, 0});
    PUSH(&watched, (struct pollfd){init->signals, POLLIN, 0});
    const int64_t due = sessions_poll_list(&watched);
    AUTO_FREE struct pollfd *items = watched.items;
    if (init->signals < 0 || TEMP_FAILURE_RETRY(poll(items, watched.count, poll_timeout(due))) < 0)
        die_errno("cannot wait for the command");
    return items[0].revents != 0;
}

int act_as_init(const JailSpec *spec, pid_t command)
{
    sigset_t all;
    sigfillset(&all);
    Init init = {.spec = spec, .command = command, .signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC)};
    int status;
    while (!reap(&init, &status)) {
        const bool spoke = await_event(&init);
        read_signals(&init);
        if (spoke)
            handle_launcher_message(&init);
        sessions_tend();
    }
    const Pids sessions = sessions_close();
    /* Whoever interrupts a run means all of it to end. */
    if (spec->names_leftovers && WIFEXITED(status) && !init.is_terminated)
        report_leftovers(spec, &sessions);
    free(sessions.items);
    return status;
}

bool report_end(int status)
{
    struct rusage used = {0};
    struct timeval cpu;
    (void)getrusage(RUSAGE_CHILDREN, &used);
    timeradd(&used.ru_utime, &used.ru_stime, &cpu);
    AUTO_FREE char *summary = format("%lld %lld", cpu.tv_sec * 1000LL + cpu.tv_usec / 1000, used.ru_maxrss * 1024LL);
    return jail_send(JAIL_CONTROL_FD, JAIL_ENDED, status, summary, NULL, 0);
}
