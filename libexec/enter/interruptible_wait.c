/*
 * While the supervisor blocks in a call on the caller's behalf, the caller cannot handle signals such as Ctrl-C. So a
 * timer interrupts the supervisor regularly, and it gives up the call if the caller has a signal pending.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "supervisor.h"

enum { TICK_NS = 50 * 1000 * 1000 };

static __thread int timer = -1;

static void on_tick(int number)
{
    (void)number;
}

static void make_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMAX};
    sigset_t tick;
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (sigaction(SIGRTMAX, &(struct sigaction){.sa_handler = on_tick}, NULL) < 0 || sigemptyset(&tick) < 0 ||
        sigaddset(&tick, SIGRTMAX) < 0 || pthread_sigmask(SIG_UNBLOCK, &tick, NULL) != 0 ||
        syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0)
        timer = -1;
}

static bool set_timer(long interval)
{
    return syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){{0, interval}, {0, interval}}, NULL) == 0;
}

/*
 * A non-blocking socket needs no timer. A socket with SO_SNDTIMEO gets none, as each retry would restart its timeout.
 */
bool interruptible_wait_begin(int socket)
{
    struct timeval limit = {0};
    if (fcntl(socket, F_GETFL) & O_NONBLOCK ||
        getsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, &(socklen_t){sizeof limit}) < 0 || limit.tv_sec ||
        limit.tv_usec)
        return false;
    if (timer < 0)
        make_timer();
    return set_timer(TICK_NS);
}

void interruptible_wait_end(const bool *started)
{
    if (*started)
        (void)set_timer(0);
}

static uint64_t signal_set(const char *status, const char *field)
{
    const char *line = strstr(status, field);
    return line ? strtoull(line + strlen(field), NULL, 16) : 0;
}

bool caller_would_wait(const Syscall *call)
{
    AUTO_FREE char *path = format("/proc/%d/status", call->thread);
    AUTO_FREE char *status = read_text(AT_FDCWD, path);
    return status && notify_is_pending(call->listener, call->id) &&
           !((signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) & ~signal_set(status, "\nSigBlk:"));
}
