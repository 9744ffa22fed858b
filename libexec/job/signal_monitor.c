/* Signal monitors: idle processes that report every signal that they receive. job.h explains why. */
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"

static _Noreturn void be_monitor(MonitorKind kind, bool own_group, int report)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || dup2(report, STDOUT_FILENO) < 0 || (own_group && setpgid(0, 0) < 0))
        _exit(EXIT_OUR_FAILURE);
    /* Signals that are already pending may have been sent to the process group that we have just left. */
    while (own_group && sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    close_from(STDERR_FILENO);
    for (;;) {
        const int pair[] = {kind, sigwaitinfo(&all, NULL)};
        if (!write_all(STDOUT_FILENO, pair, sizeof pair))
            _exit(0);
    }
}

SignalMonitors monitors_start(bool of_group_too)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    SignalMonitors monitors = {.reports = ends[0]};
    if ((monitors.pids[SEEN_BY_ALL] = fork_tied()) == 0)
        be_monitor(SEEN_BY_ALL, of_group_too, ends[1]);
    if (of_group_too && (monitors.pids[SEEN_BY_GROUP] = fork_tied()) == 0)
        be_monitor(SEEN_BY_GROUP, false, ends[1]);
    close(ends[1]);
    return monitors;
}

void monitors_read(SignalMonitors *monitors, SignalRelay *relay)
{
    int pair[2];
    if (read(monitors->reports, pair, sizeof pair) == sizeof pair)
        relay_note_seen(relay, pair[0] ? SEEN_BY_GROUP : SEEN_BY_ALL, pair[1]);
    else
        close(take_fd(&monitors->reports));
}

void monitors_stop(const SignalMonitors *monitors)
{
    for (MonitorKind kind = 0; kind < MONITOR_COUNT; kind++)
        if (monitors->pids[kind] && kill(monitors->pids[kind], SIGKILL) == 0)
            wait_for(monitors->pids[kind]);
}
