/* The holder step's task: keeps the job's jail and /tmp on this node between the user's steps. */
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/system.h"
#include "keeper.h"

/* SIGTERM is also what `scancel --signal` sends, and Slurm itself at the start of a preemption's grace time. */
static bool job_goes_on(void)
{
    AUTO_FREE char *id = own_job_id();
    AUTO_FREE char *state = id ? ask_slurm("squeue", WORDS("--noheader", "--format=%T", "--jobs", id)) : NULL;
    return state && (strstr(state, "RUNNING") || strstr(state, "SIGNALING"));
}

/* False if the keeper has gone first. That may be another step's, whose place we then take. */
static bool await_end_of_job(const Seat *seat, int signals)
{
    for (;;) {
        struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}, {seat->socket, POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0)
            die_errno("cannot wait for the job's end");
        if (watched[0].revents || (watched[1].revents && next_signal(signals) == SIGTERM && !job_goes_on()))
            return true;
        if (watched[2].revents)
            return false;
    }
}

void hold_jail(Job *job)
{
    const int signals = take_all_signals();
    job->is_holder = true;
    for (bool has_ended = false; !has_ended;) {
        Seat seat = seat_take_idle(job);
        has_ended = await_end_of_job(&seat, signals);
        seat_leave(&seat, 0);
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    }
    scratch_close(job->scratch);
    _exit(0);
}
