/* Stays outside as the process that Slurm knows, while a child builds the task's own jail. */
#include <errno.h>
#include <fcntl.h>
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
    pid_t witnesses[WITNESS_COUNT];
    int witnessed; /* pairs of a witness and a signal */
    SignalRelay relay;
} Supervisor;

static _Noreturn void be_witness(Witness witness, int report)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || dup2(report, STDOUT_FILENO) < 0 || (witness == SEEN_BY_ALL && setpgid(0, 0) < 0))
        _exit(EXIT_OUR_FAILURE);
    close_from(STDERR_FILENO);
    for (;;) {
        const int pair[] = {witness, sigwaitinfo(&all, NULL)};
        if (!write_all(STDOUT_FILENO, pair, sizeof pair))
            _exit(0);
    }
}

/* A step's signals always go to all its processes, so it needs none. */
static void start_witnesses(Supervisor *self)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    for (Witness witness = 0; witness < WITNESS_COUNT; witness++)
        if ((self->witnesses[witness] = fork_tied()) == 0)
            be_witness(witness, ends[1]);
    close(ends[1]);
    self->witnessed = ends[0];
}

static void hear_witness(Supervisor *self)
{
    int pair[2];
    if (read(self->witnessed, pair, sizeof pair) != sizeof pair)
        close(take_fd(&self->witnessed));
    else if (self->command)
        relay_witness(&self->relay, pair[0] ? SEEN_BY_GROUP : SEEN_BY_ALL, pair[1]);
}

/* First a byte, which tells who the command is; later, from a batch job, its log. */
static void hear_jail(Supervisor *self)
{
    if (!self->command && (self->command = channel_peer(self->channel))) {
        fabric_start(self->job, self->command);
        AUTO_NOTE SlurmNote brief = {.kind = SLURM_RUN, .fd = job_brief(self->job)};
        slurm_note_send(self->channel, &brief, now_ms() + HANDOVER_MS);
        return;
    }
    AUTO_NOTE SlurmNote note;
    if (slurm_note_receive(self->channel, &note, now_ms() + HANDOVER_MS) && self->job->ticket.payload.batch)
        spool_attach(take_fd(&note.fd));
    close(take_fd(&self->channel));
}

static void attend(Supervisor *self)
{
    struct pollfd watched[] = {{self->channel, POLLIN, 0},
                               {self->witnessed, POLLIN, 0},
                               {self->signals, POLLIN, 0},
                               {spool_messages(), POLLIN, 0},
                               {spool_changes(), POLLIN, 0}};
    const int64_t due = self->command ? relay_deliver(&self->relay, self->command) : NO_DEADLINE;
    if (poll(watched, COUNT(watched), poll_timeout(due)) < 0 && errno != EINTR)
        die_errno("cannot wait for the job");
    if (watched[1].revents)
        hear_witness(self);
    const int number = watched[2].revents ? next_signal(self->signals) : 0;
    if (!self->command || self->job->ticket.payload.batch)
        relay_ask(&self->relay, number);
    if (watched[0].revents)
        hear_jail(self);
    spool_copy();
}

int run_alone(const Job *job)
{
    Supervisor self = {.job = job, .witnessed = -1, .signals = take_all_signals()};
    const pid_t launcher = job_launch(job, "inside", &self.channel);
    if (job->ticket.payload.batch)
        start_witnesses(&self);
    int status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
    while (waitpid(launcher, &status, WNOHANG) == 0)
        attend(&self);
    if (self.channel >= 0 && self.command)
        hear_jail(&self);
    spool_copy();
    fabric_stop();
    for (Witness witness = 0; witness < WITNESS_COUNT; witness++)
        if (self.witnesses[witness] && kill(self.witnesses[witness], SIGKILL) == 0)
            wait_for(self.witnesses[witness]);
    return self.command ? status : -1;
}
