/* Stays outside as the process that Slurm knows, while a child builds the jail. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "slurm/protocol.h"

/* How long after us, and how long before, the witness may get the same signal. */
enum { WITNESS_LATE_MS = 200, WITNESS_EARLY_MS = 1000, HANDOVER_MS = 30000 };

typedef struct {
    Job *job;
    Spool spool;
    int channel, signals;
    pid_t command; /* 0 until it has started */
    pid_t witness;
    int witnessed;
    int64_t relay_at[NSIG], witnessed_at[NSIG]; /* 0 for never */
} Supervisor;

pid_t fork_tied(void)
{
    const pid_t parent = getpid(), pid = fork();
    if (pid < 0 || (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)))
        die_errno("cannot start a process for the job");
    return pid;
}

/*
 * Slurm sends a signal either to every process of the job, which then includes the script, or only to us, as the
 * supposed script (scancel --batch). A process that does nothing else tells which, so that the script gets it once.
 */
static void start_witness(Supervisor *self)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    self->witness = fork_tied();
    if (self->witness == 0) {
        sigset_t all;
        sigfillset(&all);
        if (dup2(ends[1], STDOUT_FILENO) < 0)
            _exit(EXIT_OUR_FAILURE);
        close_from(STDERR_FILENO);
        for (;;) {
            const int number = sigwaitinfo(&all, NULL);
            if (number > 0 && !write_all(STDOUT_FILENO, &number, sizeof number))
                _exit(0);
        }
    }
    close(ends[1]);
    self->witnessed = ends[0];
}

static void hear_witness(Supervisor *self)
{
    int number;
    if (read(self->witnessed, &number, sizeof number) != sizeof number)
        close(take_fd(&self->witnessed));
    else if (self->command && number > 0 && number < NSIG)
        self->witnessed_at[number] = now_ms();
}

/* A step's signals always go to all its processes, so only those that came before the command are passed on. */
static void hear_signal(Supervisor *self)
{
    struct signalfd_siginfo info;
    if (read(self->signals, &info, sizeof info) != sizeof info || info.ssi_signo == SIGCHLD || info.ssi_signo == SIGPIPE)
        return;
    if (!self->relay_at[info.ssi_signo] && (!self->command || self->witness))
        self->relay_at[info.ssi_signo] = now_ms() + (self->command ? WITNESS_LATE_MS : 0);
}

/* Gives the time at which the next is due. */
static int64_t relay_signals(Supervisor *self)
{
    int64_t next = NO_DEADLINE;
    for (int number = 1; self->command && number < NSIG; number++) {
        const int64_t due = self->relay_at[number], seen = self->witnessed_at[number];
        if (due > now_ms())
            next = MIN(next, due);
        if (!due || due > now_ms())
            continue;
        if (!seen || due - seen > WITNESS_LATE_MS + WITNESS_EARLY_MS)
            kill(self->command, number);
        self->relay_at[number] = self->witnessed_at[number] = 0;
    }
    return next;
}

/* First a byte, which tells who the command is; later, from a batch job, its log. */
static void hear_jail(Supervisor *self)
{
    if (!self->command && (self->command = channel_peer(self->channel))) {
        if (self->witness && getpgid(self->command) != getpgrp())
            setpgid(self->witness, self->witness);
        write_all(self->channel, "", 1);
        return;
    }
    AUTO_NOTE SlurmNote note;
    if (slurm_note_receive(self->channel, &note, now_ms() + HANDOVER_MS) && note.fd >= 0 && self->spool.source >= 0)
        spool_attach(&self->spool, self->job, take_fd(&note.fd));
    close(take_fd(&self->channel));
}

static void attend(Supervisor *self)
{
    struct pollfd watched[] = {{self->channel, POLLIN, 0},
                               {self->witnessed, POLLIN, 0},
                               {self->signals, POLLIN, 0},
                               {self->spool.launcher, POLLIN, 0},
                               {self->spool.changes, POLLIN, 0}};
    if (poll(watched, COUNT(watched), poll_timeout(relay_signals(self))) < 0 && errno != EINTR)
        die_errno("cannot wait for the job");
    if (watched[1].revents)
        hear_witness(self);
    if (watched[2].revents)
        hear_signal(self);
    if (watched[0].revents)
        hear_jail(self);
    spool_copy(&self->spool);
}

static pid_t start_launcher(Supervisor *self, int output)
{
    int ends[2];
    channel_open(ends);
    const pid_t pid = fork_tied();
    if (pid == 0) {
        close(ends[0]);
        if (output >= 0 && (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0))
            die_errno("cannot redirect the launcher");
        job_thaw(self->job);
        job_launch(self->job, "inside", job_brief(self->job), ends[1]);
    }
    close(ends[1]);
    close_at_exit(&output);
    self->channel = ends[0];
    return pid;
}

int supervise(Job *job)
{
    Supervisor self = {.job = job, .spool = {-1, -1, -1, -1}, .witnessed = -1};
    const bool batch = job->ticket.payload.batch;
    const pid_t launcher = start_launcher(&self, batch ? spool_open(&self.spool) : -1);
    if (batch)
        start_witness(&self);
    sigset_t all;
    if (sigfillset(&all) < 0 || (self.signals = signalfd(-1, &all, SFD_CLOEXEC)) < 0)
        die_errno("cannot take signals");
    int status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
    while (waitpid(launcher, &status, WNOHANG) == 0)
        attend(&self);
    if (self.channel >= 0 && self.command)
        hear_jail(&self);
    spool_close(&self.spool, job);
    if (batch && kill(self.witness, SIGKILL) == 0)
        wait_for(self.witness);
    return status;
}
