/* Runs a task in a jail of its own. This process, which Slurm started, stays outside and forwards signals and logs. */
#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "slurm/protocol.h"

enum { HANDOVER_MS = 30000 };

typedef struct {
    const Job *job;
    int channel, signals;
    pid_t command; /* 0 until it has started */
    SignalMonitors monitors;
    SignalRelay relay;
} SingleTask;

/* The jail first sends one byte, which gives us the command's process id. A batch job later sends its open log. */
static void hear_jail(SingleTask *self)
{
    if (!self->command && (self->command = channel_peer(self->channel))) {
        self->monitors = monitors_start(self->job->ticket.payload.batch);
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

static void attend(SingleTask *self)
{
    struct pollfd watched[] = {{self->channel, POLLIN, 0},
                               {self->monitors.reports, POLLIN, 0},
                               {self->signals, POLLIN, 0},
                               {spool_messages(), POLLIN, 0},
                               {spool_changes(), POLLIN, 0}};
    const int64_t due = self->command ? relay_deliver(&self->relay, self->command) : NO_DEADLINE;
    if (poll(watched, COUNT(watched), poll_timeout(due)) < 0 && errno != EINTR)
        die_errno("cannot wait for the job");
    if (watched[1].revents)
        monitors_read(&self->monitors, &self->relay);
    if (watched[2].revents)
        relay_ask(&self->relay, next_signal(self->signals));
    if (watched[0].revents)
        hear_jail(self);
    spool_copy();
}

int run_alone(const Job *job)
{
    SingleTask self = {.job = job, .monitors.reports = -1, .signals = take_all_signals()};
    const pid_t launcher = job_launch(job, "inside", &self.channel);
    int status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
    while (waitpid(launcher, &status, WNOHANG) == 0)
        attend(&self);
    if (self.channel >= 0 && self.command)
        hear_jail(&self);
    spool_copy();
    fabric_stop();
    monitors_stop(&self.monitors);
    return self.command ? status : -1;
}
