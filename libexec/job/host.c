/*
 * The command of a jail that a keeper has built. Where tasks cannot join the jail, it starts every task's command,
 * which so inherits its confinement.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "slurm/protocol.h"

enum { TASK_MS = 30000, TASK_MAX = AFFINITY_BYTES + 64 };

static _Noreturn void become_task(const Frame *task)
{
    Reader in = reader_of(task->body.data, task->body.size);
    const int pmi = (int)get_u32(&in);
    const uint8_t *bytes = get_raw(&in, AFFINITY_BYTES);
    if (!reader_done(&in) || task->fd_count < RANK_PMI)
        die("a task's request is damaged");
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (dup2(task->fds[RANK_STDIN + fd], fd) < 0)
            die_errno("cannot take over a task's descriptors");
    const int start_info = fcntl(task->fds[RANK_START_INFO], F_DUPFD_CLOEXEC, pmi + 1);
    if (task->fd_count > RANK_PMI && (dup2(task->fds[RANK_PMI], pmi) < 0 || !set_inheritable(pmi, true)))
        die_errno("cannot take over a task's PMI socket");
    AUTO_FREE cpu_set_t *affinity = memcpy(xmalloc(AFFINITY_BYTES), bytes, AFFINITY_BYTES);
    if (sched_setaffinity(0, AFFINITY_BYTES, affinity) < 0 || setpgid(0, 0) < 0)
        die_errno("cannot take over a task's CPU binding");
    job_inside(start_info, -1);
}

/* Reads a signal to forward. Returns false if the task's process outside has died, which takes a SIGKILL. */
static bool hear_task(int connection, SignalRelay *relay)
{
    AUTO_NOTE SlurmNote note;
    if (!slurm_note_receive(connection, &note, now_ms() + TASK_MS))
        return false;
    relay_ask(relay, (int)note.number);
    return true;
}

/* Returns the command's wait status. Our own signals are not forwarded: they only wake us when the command ends. */
static int attend(int connection, pid_t command, int signals)
{
    SignalMonitors monitors = monitors_start(false);
    SignalRelay relay = {0};
    int status = 0;
    while (waitpid(command, &status, WNOHANG) == 0) {
        struct pollfd watched[] = {{connection, POLLIN, 0}, {monitors.reports, POLLIN, 0}, {signals, POLLIN, 0}};
        if (poll(watched, COUNT(watched), poll_timeout(relay_deliver(&relay, command))) < 0)
            continue;
        if (watched[2].revents)
            next_signal(signals);
        if (watched[1].revents)
            monitors_read(&monitors, &relay);
        if (watched[0].revents && !hear_task(connection, &relay)) {
            kill(-command, SIGKILL);
            _exit(0);
        }
    }
    monitors_stop(&monitors);
    return status;
}

static _Noreturn void run_and_report(int connection)
{
    Frame task = {0};
    const int signals = take_all_signals();
    const bool ready =
        signal(SIGCHLD, SIG_DFL) != SIG_ERR && frame_receive(connection, &task, TASK_MAX, now_ms() + TASK_MS);
    const pid_t command = ready ? fork_tied() : -1;
    if (command == 0)
        become_task(&task);
    frame_free(&task);
    if (command < 0 || !slurm_note_send(connection, &(SlurmNote){.kind = SLURM_RUN, .fd = -1}, NO_DEADLINE))
        _exit(EXIT_OUR_FAILURE);
    const int status = attend(connection, command, signals);
    slurm_note_send(connection, &(SlurmNote){SLURM_EXIT, (uint32_t)status, {0}, -1}, NO_DEADLINE);
    _exit(0);
}

/*
 * The keeper may have a copy of the connection, so the task outside would see no end of file if our child crashed. This
 * process waits for the child, and shuts the connection down in that case.
 */
static _Noreturn void start_task(int connection)
{
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        _exit(EXIT_OUR_FAILURE);
    const pid_t parent = fork();
    if (parent == 0)
        run_and_report(connection);
    if (parent < 0 || wait_for(parent) != 0)
        shutdown(connection, SHUT_RDWR);
    _exit(0);
}

void host_ranks(int channel)
{
    close(take_all_signals());
    if (signal(SIGCHLD, SIG_IGN) == SIG_ERR)
        die_errno("cannot ignore SIGCHLD");
    for (;;) {
        AUTO_NOTE SlurmNote task;
        if (!slurm_note_receive(channel, &task, NO_DEADLINE))
            _exit(0);
        if (task.kind == SLURM_EXIT)
            exit_like((int)task.number);
        const pid_t pid = fork();
        if (pid < 0)
            die_errno("cannot start a task");
        if (pid == 0) {
            close(channel);
            start_task(task.fd);
        }
    }
}
