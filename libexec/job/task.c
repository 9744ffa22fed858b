/* Runs a task. This process, which Slurm started, stays outside the jail and forwards signals and logs. */
#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "jail/streams.h"
#include "keeper.h"
#include "slurm/protocol.h"

enum { HANDOVER_MS = 30000 };

typedef struct {
    const Job *job;
    Seat *seat;
    bool has_own_jail;
    int channel, signals;
    pid_t command; /* 0 until it has started */
    SignalMonitors monitors;
    SignalRelay relay;
} Task;

/* The jail first sends one byte, which gives us the command's process id. A batch job later sends its open log. */
static void hear_jail(Task *self)
{
    if (!self->command && (self->command = channel_peer(self->channel))) {
        self->monitors = monitors_start(self->job->ticket.payload.batch);
        if (self->has_own_jail)
            fabric_start(self->job, self->command);
        AUTO_NOTE SlurmNote start_info = {.kind = SLURM_RUN, .fd = job_start_info(self->job)};
        slurm_note_send(self->channel, &start_info, now_ms() + HANDOVER_MS);
        return;
    }
    AUTO_NOTE SlurmNote note;
    if (slurm_note_receive(self->channel, &note, now_ms() + HANDOVER_MS) && self->job->ticket.payload.batch)
        spool_attach(take_fd(&note.fd));
    close(take_fd(&self->channel));
}

/* A terminal that we relay tells the command of its new size by itself. */
static void hear_signal(Task *self)
{
    const int number = next_signal(self->signals);
    if (number == SIGWINCH && !self->has_own_jail && isatty(STDIN_FILENO))
        (void)terminal_attach();
    else
        relay_ask(&self->relay, number);
}

static void attend(Task *self)
{
    struct pollfd watched[] = {{self->channel, POLLIN, 0},    {self->monitors.reports, POLLIN, 0},
                               {self->signals, POLLIN, 0},    {self->seat->messages, POLLIN, 0},
                               {spool_messages(), POLLIN, 0}, {spool_changes(), POLLIN, 0}};
    const int64_t due = self->command ? relay_deliver(&self->relay, self->command) : NO_DEADLINE;
    if (poll(watched, COUNT(watched), poll_timeout(due)) < 0 && errno != EINTR)
        die_errno("cannot wait for the job");
    if (watched[1].revents)
        monitors_read(&self->monitors, &self->relay);
    if (watched[2].revents)
        hear_signal(self);
    if (watched[0].revents)
        hear_jail(self);
    seat_copy_messages(self->seat);
    spool_copy();
}

static int attend_until_end(Task *self, pid_t child)
{
    int status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
    while (waitpid(child, &status, WNOHANG) == 0)
        attend(self);
    if (self->channel >= 0 && self->command)
        hear_jail(self);
    spool_copy();
    monitors_stop(&self->monitors);
    return self->command ? status : -1;
}

int run_joined(Job *job, Seat *seat)
{
    Task self = {.job = job, .seat = seat, .monitors.reports = -1, .signals = take_all_signals()};
    const bool has_terminal = isatty(STDIN_FILENO);
    pmix_interpose(job, seat->offer.fds[HANDLE_NET]);
    const pid_t child = job_join(seat, &self.channel);
    frame_free(&seat->offer);
    const int status = attend_until_end(&self, child);
    if (has_terminal)
        (void)streams_finish();
    return status;
}

int run_alone(const Job *job, Seat *seat)
{
    Task self = {.job = job, .seat = seat, .has_own_jail = true, .monitors.reports = -1, .signals = take_all_signals()};
    const int status = attend_until_end(&self, job_launch(job, "inside", 0, &self.channel));
    fabric_stop();
    return status;
}
