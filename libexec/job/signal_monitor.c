/* Processes that stand where the command stands, and report each signal that they get. */
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"

static _Noreturn void be_witness(Witness witness, bool own_group, int report)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || dup2(report, STDOUT_FILENO) < 0 || (own_group && setpgid(0, 0) < 0))
        _exit(EXIT_OUR_FAILURE);
    /* What came until now may have been meant for the group that we have left. */
    while (own_group && sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    close_from(STDERR_FILENO);
    for (;;) {
        const int pair[] = {witness, sigwaitinfo(&all, NULL)};
        if (!write_all(STDOUT_FILENO, pair, sizeof pair))
            _exit(0);
    }
}

Witnesses witnesses_start(bool of_group_too)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    Witnesses witnesses = {.reports = ends[0]};
    if ((witnesses.pids[SEEN_BY_ALL] = fork_tied()) == 0)
        be_witness(SEEN_BY_ALL, of_group_too, ends[1]);
    if (of_group_too && (witnesses.pids[SEEN_BY_GROUP] = fork_tied()) == 0)
        be_witness(SEEN_BY_GROUP, false, ends[1]);
    close(ends[1]);
    return witnesses;
}

void witnesses_hear(Witnesses *witnesses, SignalRelay *relay)
{
    int pair[2];
    if (read(witnesses->reports, pair, sizeof pair) == sizeof pair)
        relay_witness(relay, pair[0] ? SEEN_BY_GROUP : SEEN_BY_ALL, pair[1]);
    else
        close(take_fd(&witnesses->reports));
}

void witnesses_stop(const Witnesses *witnesses)
{
    for (Witness witness = 0; witness < WITNESS_COUNT; witness++)
        if (witnesses->pids[witness] && kill(witnesses->pids[witness], SIGKILL) == 0)
            wait_for(witnesses->pids[witness]);
}
