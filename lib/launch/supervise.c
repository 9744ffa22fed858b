/* The launcher's loop while the jail runs: signals, job control, services, masks and the time limit. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "launch/outbox.h"
#include "launch/steps.h"
#include "state/log.h"

enum { READY_MS = 120000, FRAME_MS = 10000, KILL_AFTER_MS = 5000, NEWS_PER_TURN = 256 };

Caller caller_take_over(void)
{
    Caller caller = {0};
    sigset_t all, before;
    if (sigfillset(&all) < 0 || sigprocmask(SIG_SETMASK, &all, &before) < 0)
        die_errno("cannot block signals");
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        caller.blocked |= (uint64_t)(sigismember(&before, number) == 1) << (number - 1);
        caller.ignored |= (uint64_t)(sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
                          << (number - 1);
    }
    caller.signals = signal(SIGCHLD, SIG_DFL) == SIG_ERR ? -1 : signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
    if (caller.signals < 0)
        die_errno("cannot watch for signals");
    caller.terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return caller;
}

static bool ends_a_launch(const Caller *caller, int number)
{
    const bool deadly = number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    return deadly && !((caller->ignored | caller->blocked) >> (number - 1) & 1);
}

bool jail_await_ready(Launch *launch)
{
    Jail *jail = &launch->jail;
    const Caller *caller = &launch->caller;
    const int64_t deadline = now_ms() + READY_MS;
    struct pollfd watched[] = {{jail->control, POLLIN, 0}, {caller->signals, POLLIN, 0}};
    struct signalfd_siginfo info;
    do {
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), poll_timeout(deadline))) <= 0)
            die("the jail did not start in two minutes; a file server behind a granted path may be stalled");
        while (read(caller->signals, &info, sizeof info) == sizeof info)
            if (ends_a_launch(caller, (int)info.ssi_signo))
                launch->interrupted = (int)info.ssi_signo;
        if (child_has_ended(jail->pid))
            return false;
    } while (!watched[0].revents && !launch->interrupted);
    AUTO_RECEIVED JailReceived ready = {0};
    if (launch->interrupted || !jail_receive(jail->control, &ready, deadline) || ready.type != JAIL_READY ||
        ready.frame.fd_count != 2)
        return false;
    jail->mounts = take_fd(&ready.frame.fds[0]);
    jail->root = take_fd(&ready.frame.fds[1]);
    return jail->is_ready = true;
}

/* If this fails the jail has ended, which the loop then reads from the socket. */
static void tell(const Jail *jail, JailMessage type, int number)
{
    (void)jail_send(jail->control, type, number, NULL, NULL, 0);
}

/* The terminal's signals reach the command directly, except for SIGHUP, which only the session's leader gets. */
static void pass_signals(const Launch *launch, const Jail *jail, const Caller *caller)
{
    struct signalfd_siginfo info;
    while (read(caller->signals, &info, sizeof info) == sizeof info) {
        const bool ours = info.ssi_signo == SIGCHLD || info.ssi_pid == (uint32_t)getpid();
        const bool from_terminal = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP && info.ssi_signo != SIGALRM;
        if (!ours && !from_terminal && !launch->spec->relay_no_signals)
            tell(jail, JAIL_SIGNAL, (int)info.ssi_signo);
    }
}

/* Stops our whole group, as the command would have on the host, and goes on when the shell resumes it. */
static void stop_with_command(const Jail *jail, const Caller *caller, int stopped_by)
{
    const int number = stopped_by == SIGTTIN || stopped_by == SIGTTOU ? stopped_by : SIGTSTP;
    const pid_t holder = tcgetpgrp(caller->terminal);
    const bool shell_inside_held_it = stopped_by == SIGSTOP && holder > 0 && holder != getpgrp();
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    if (kill(0, number) < 0 || pthread_sigmask(SIG_UNBLOCK, &only, NULL) || pthread_sigmask(SIG_BLOCK, &only, NULL))
        warn("cannot stop along with the command");
    if (shell_inside_held_it && tcgetpgrp(caller->terminal) == getpgrp() && tcsetpgrp(caller->terminal, holder) < 0)
        warn("cannot give the terminal back to the jail");
    tell(jail, JAIL_CONTINUE, 0);
}

/* A shell inside takes the terminal for its own process group. It cannot see our group, so it cannot give it back. */
void terminal_take_back(const Caller *caller)
{
    const pid_t holder = caller->terminal < 0 ? -1 : tcgetpgrp(caller->terminal);
    if (holder > 0 && holder != getpgrp() && kill(-holder, 0) < 0 && errno == ESRCH &&
        tcsetpgrp(caller->terminal, getpgrp()) < 0)
        warn("cannot take the terminal back");
}

/* How we end a run ourselves: at each deadline with a stronger signal. */
typedef struct {
    int64_t deadline;
    int signal; /* the last that was sent, or 0 */
    int status;
} Ending;

static void end_with(const Jail *jail, Ending *ending, int number, int status)
{
    *ending = (Ending){now_ms() + KILL_AFTER_MS, number, ending->signal ? ending->status : status};
    tell(jail, JAIL_TERMINATE, number);
}

/* False if even SIGKILL has not ended it. */
static bool tend_ending(const Launch *launch, const Jail *jail, Ending *ending)
{
    if (now_ms() < ending->deadline)
        return true;
    if (ending->signal == SIGKILL)
        return false;
    if (!ending->signal) {
        say("the time limit of %s (TIME_LIMIT) has ended the run", launch->spec->limits[LIMIT_TIME].value);
        Buf record = log_begin("time-limit");
        log_end(launch->log_fd, &record);
    }
    end_with(jail, ending, ending->signal ? SIGKILL : SIGTERM, EXIT_TIME_LIMIT);
    return true;
}

static struct pollfd status_watch(const Launch *launch)
{
    const int fd = launch->spec->status_fd;
    return (struct pollfd){fd ? fd : -1, POLLRDHUP, 0};
}

static bool is_abandoned(const Launch *launch)
{
    struct pollfd watch = status_watch(launch);
    return watch.fd >= 0 && poll(&watch, 1, 0) > 0;
}

/* Waits for anything to happen, and says whether the jail has spoken. */
static bool await_event(const Launch *launch, const MaskWatch *masks, const IdleWatch *idle, const Ending *ending)
{
    const bool is_killed = ending->signal == SIGKILL;
    const int64_t run_due =
        is_killed ? ending->deadline : MIN(ending->deadline, MIN(MIN(limits_due(), idle->next_check), freshen_due()));
    PollList watched = {0};
    PUSH(&watched, (struct pollfd){masks->jail->control, POLLIN, 0});
    PUSH(&watched, (struct pollfd){launch->caller.signals, POLLIN, 0});
    PUSH(&watched, (struct pollfd){masks->changes, POLLIN, 0});
    PUSH(&watched, sessions_watch());
    PUSH(&watched, tasks_watch(launch));
    if (!is_killed)
        PUSH(&watched, status_watch(launch));
    live_poll_list(&watched);
    const int64_t scan_due = scan_poll_list(launch, &watched), deadline = MIN(run_due, scan_due);
    const int64_t audit_due = audit_poll_list(&watched), services_due = services_poll_list(launch, &watched);
    AUTO_FREE struct pollfd *items = watched.items;
    outbox_send();
    if (TEMP_FAILURE_RETRY(poll(items, watched.count,
                                poll_timeout(MIN(MIN(deadline, services_due), MIN(audit_due, masks->next_check))))) < 0)
        die_errno("cannot wait for the jail");
    return items[0].revents != 0;
}

static void note_summary(Launch *launch, const char *text, uint64_t other_cpu_ms)
{
    char *rest;
    launch->usage.cpu_ms = MAX(launch->usage.cpu_ms, other_cpu_ms + strtoull(text, &rest, 10));
    launch->usage.memory = MAX(launch->usage.memory, strtoull(rest, NULL, 10));
    launch->usage.processes = MAX(launch->usage.processes, 1);
}

static void hear(Launch *launch, const JailReceived *news)
{
    if (news->type == JAIL_STOPPED)
        stop_with_command(&launch->jail, &launch->caller, news->number);
    if (news->type == JAIL_EXECUTED)
        audit_exec(launch, news->text);
    if (news->type == JAIL_LOOKED)
        learn_note(launch, news);
    if (news->type == JAIL_NESTING)
        guard_expose(&launch->guard, "/");
    if (news->type == JAIL_SESSION_ENDED)
        session_log_end(launch, news);
    if (news->type == JAIL_LEFTOVERS)
        launch->jail.leftovers = xstrdup(news->text);
    if (news->type == JAIL_ENDED)
        note_summary(launch, news->text, 0);
}

void hear_tasks(Launch *launch, size_t most)
{
    for (; most; most--) {
        AUTO_RECEIVED JailReceived news = {0};
        if (!tasks_news(launch, &news))
            return;
        launch->jail.joins += news.type == JAIL_READY;
        if (news.type == JAIL_ENDED)
            note_summary(launch, news.text, launch->usage.cpu_ms);
        else
            hear(launch, &news);
    }
}

int jail_supervise(Launch *launch)
{
    Jail *jail = &launch->jail;
    const Caller *caller = &launch->caller;
    const uint64_t allowed_ms = launch->spec->limits[LIMIT_TIME].most;
    Ending ending = {.deadline = allowed_ms ? now_ms() + (int64_t)allowed_ms : NO_DEADLINE};
    MaskWatch masks = masks_watch(launch);
    IdleWatch idle = idle_watch(launch);
    int status = -1;
    outbox_open(launch->spec->status_fd);
    while (status < 0 && tend_ending(launch, jail, &ending)) {
        const bool spoke = await_event(launch, &masks, &idle, &ending);
        AUTO_RECEIVED JailReceived news = {0};
        pass_signals(launch, jail, caller);
        if (spoke && !jail_receive(jail->control, &news, now_ms() + FRAME_MS))
            break;
        if (spoke)
            hear(launch, &news);
        hear_tasks(launch, NEWS_PER_TURN);
        if ((jail->is_empty = spoke && news.type == JAIL_ENDED))
            status = news.number;
        else if (!masks_tend(&masks) || !scan_tend(launch) || !audit_tend(launch))
            status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
        else if (ending.signal != SIGKILL && (is_abandoned(launch) || !limits_tend(launch)))
            end_with(jail, &ending, SIGKILL, shell_status(SIGKILL));
        if (status < 0)
            live_tend(&masks);
        services_tend(launch);
        sessions_accept(launch);
        freshen_tend(launch->spec);
        record_tend(launch);
        if (status < 0)
            idle_tend(&idle, launch);
    }
    idle_end(&idle);
    /* News of nesting may be among what the jail has said and we have not read. */
    if (!jail->is_empty && launch->spec->guard.can_nest)
        guard_expose(&launch->guard, "/");
    return ending.signal ? W_EXITCODE(ending.status, 0) : status;
}
