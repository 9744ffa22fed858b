/*
 * All of a step's tasks on a node run in one jail, so that they can share memory as usual. The first task starts a
 * keeper process, which builds the jail and listens on a socket that no jail can see. Each task connects to it. The
 * keeper passes the connection to host.c in the jail, which starts the command. The keeper ends the jail when the last
 * task has disconnected.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "slurm/protocol.h"

enum { NOTE_MS = 30000, LISTENER = 0, CHANNEL, FIRST_TASK };

typedef LIST(struct pollfd) Watched;

/* This lock keeps a task from connecting, or starting a second keeper, while a keeper is removing its socket. */
static int lock_keeper_socket(void)
{
    const int fd = open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || flock(fd, LOCK_EX) < 0)
        die_errno("cannot lock the job's temporary directory");
    return fd;
}

static void admit(Watched *watched)
{
    const SlurmNote task = {.kind = SLURM_RUN, .fd = accept4(watched->items[LISTENER].fd, NULL, NULL, SOCK_CLOEXEC)};
    if (task.fd < 0 || !slurm_note_send(watched->items[CHANNEL].fd, &task, now_ms() + NOTE_MS))
        die_errno("cannot let a task into the step's jail");
    PUSH(watched, (struct pollfd){task.fd, POLLRDHUP, 0});
}

static bool try_to_retire(const Watched *watched, const char *name)
{
    const int lock = lock_keeper_socket();
    const bool retired = !wait_ready(watched->items[LISTENER].fd, POLLIN, now_ms()) && unlink(name) == 0;
    close(lock);
    return retired;
}

/* The last task's connection stays open until we exit, so that Slurm does not end the step before we have cleaned up.
 */
static void keep_tasks(int listener, int channel, const char *name)
{
    Watched watched = {0};
    PUSH(&watched, (struct pollfd){listener, POLLIN, 0});
    PUSH(&watched, (struct pollfd){channel, POLLRDHUP, 0});
    while (TEMP_FAILURE_RETRY(poll(watched.items, watched.count, -1)) > 0 && !watched.items[CHANNEL].revents) {
        for (size_t i = watched.count; i-- > FIRST_TASK;) {
            if (!watched.items[i].revents)
                continue;
            if (watched.count == FIRST_TASK + 1 && try_to_retire(&watched, name))
                return;
            close(watched.items[i].fd);
            watched.items[i] = watched.items[--watched.count];
        }
        if (watched.items[LISTENER].revents)
            admit(&watched);
    }
}

/* The keeper outlives the task that started it, so it closes all of that task's descriptors except stderr. */
static _Noreturn void be_keeper(const Job *job, int listener, const char *name)
{
    const Descriptors all = open_descriptors();
    AUTO_CLOSE const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    FOR_EACH (fd, &all)
        if (*fd > STDERR_FILENO && fcntl(*fd, F_GETFD) == 0)
            close(*fd);
    if (dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0)
        die_errno("cannot let go of the task's descriptors");
    int channel;
    const pid_t launcher = job_launch(job, "host", &channel);
    const pid_t host = channel_peer(channel);
    if (host) {
        fabric_start(job, host);
        keep_tasks(listener, channel, name);
    }
    shutdown(channel, SHUT_RDWR);
    wait_for(launcher);
    fabric_stop();
    scratch_close(job->scratch);
    _exit(0);
}

/*
 * Starts the keeper if there is none. The socket's name is relative, as its full path may be too long for an address.
 */
static int connect_to_keeper(const Job *job)
{
    const char *name = path_name(job->ticket_path);
    if (chdir(job->scratch) < 0)
        die_errno("cannot enter %s", job->scratch);
    AUTO_CLOSE const int lock = lock_keeper_socket();
    int connection = unix_connect(name);
    if (connection >= 0)
        return connection;
    unlink(name);
    AUTO_CLOSE const int listener = unix_listen(name);
    connection = listener < 0 ? -1 : unix_connect(name);
    const pid_t pid = connection < 0 ? -1 : fork();
    if (pid < 0)
        die_errno("cannot start the step's jail");
    if (pid > 0)
        return connection;
    close(lock);
    close(connection);
    be_keeper(job, listener, name);
}

static bool hand_over(const Job *job, int connection)
{
    const int pmi = pmi_descriptor();
    AUTO_FREE cpu_set_t *affinity = xmalloc(AFFINITY_BYTES);
    if (sched_getaffinity(0, AFFINITY_BYTES, affinity) < 0)
        die_errno("cannot read the task's CPU binding");
    AUTO_BUF Buf body = {0};
    put_u32(&body, pmi < 0 ? 0 : (uint32_t)pmi);
    buf_add(&body, affinity, AFFINITY_BYTES);
    AUTO_CLOSE const int start_info = job_start_info(job);
    const int fds[RANK_FDS_MAX] = {start_info, STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, pmi};
    return frame_send(connection, &body, fds, pmi >= 0 ? RANK_FDS_MAX : RANK_PMI, now_ms() + NOTE_MS);
}

/*
 * The jail reports when the command has started and how it ended. A false report changes only the task's exit status.
 */
static int await_end(int connection)
{
    struct pollfd watched[] = {{connection, POLLIN, 0}, {take_all_signals(), POLLIN, 0}};
    int status = -1;
    while (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0) {
        const int number = watched[1].revents ? next_signal(watched[1].fd) : 0;
        if (number)
            slurm_note_send(connection, &(SlurmNote){SLURM_SIGNAL, (uint32_t)number, {0}, -1}, now_ms() + NOTE_MS);
        if (!watched[0].revents)
            continue;
        AUTO_NOTE SlurmNote news;
        if (!slurm_note_receive(connection, &news, now_ms() + NOTE_MS))
            break;
        if (news.kind == SLURM_EXIT)
            return (int)(news.number & 0xffff);
        status = W_EXITCODE(0, SIGKILL);
    }
    return status;
}

int run_together(const Job *job)
{
    AUTO_CLOSE const int connection = connect_to_keeper(job);
    const int status = hand_over(job, connection) ? await_end(connection) : -1;
    if (shutdown(connection, SHUT_WR) == 0)
        wait_ready(connection, POLLRDHUP, now_ms() + NOTE_MS);
    return status;
}
