/*
 * firejail's and Landlock's jails cannot be joined. There a step's tasks on a node still need one jail in order to
 * share memory, so host.c starts their commands from inside it. Each task sends it its descriptors and CPU binding.
 */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "keeper.h"
#include "slurm/protocol.h"

enum { NOTE_MS = 30000 };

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
static int await_end(int connection, Seat *seat)
{
    struct pollfd watched[] = {{connection, POLLIN, 0},
                               {take_all_signals(), POLLIN, 0},
                               {seat->messages, POLLIN, 0},
                               {seat->socket, POLLIN, 0}};
    int status = -1;
    while (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0) {
        seat_copy_messages(seat);
        watched[2].fd = seat->messages;
        if (watched[3].revents && !watched[0].revents)
            break;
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
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die_errno("cannot make a socket pair");
    Seat seat;
    const bool is_seated = seat_take_hosted(job, ends[1], &seat);
    close(ends[1]);
    const int status = is_seated && hand_over(job, ends[0]) ? await_end(ends[0], &seat) : -1;
    (void)shutdown(ends[0], SHUT_RDWR);
    close(ends[0]);
    seat_leave(&seat, status < 0 ? W_EXITCODE(EXIT_OUR_FAILURE, 0) : status);
    return status;
}
