/* A task's side of the connection to a keeper. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "keeper.h"
#include "slurm/protocol.h"

enum { NOTE_MS = 30000, HOLDER_MS = 60000, LOOK_MS = 5, LOOK_MAX_MS = 500, OFFER_MAX = 256 * 1024 * 1024 };

/* What all keepers of this job on this node begin their names with. One host can be several nodes. */
static char *job_prefix(void)
{
    static const char *const parts[] = {"SLURMD_NODENAME", "SLURM_JOB_ID"};
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < COUNT(parts); i++)
        hash = hash_text(hash, variable_or(parts[i], ""));
    return format("%016" PRIx64 ".", hash);
}

static char *keeper_path(const char *name)
{
    AUTO_FREE char *dir = keepers_dir();
    AUTO_FREE char *prefix = job_prefix();
    return format("%s/%s%s", dir, prefix, name);
}

static int start_keeper(const Job *job, const char *path, bool is_jobs, int lock)
{
    (void)unlink(path);
    AUTO_CLOSE const int listener = unix_listen(path);
    const pid_t pid = listener < 0 ? -1 : fork();
    if (pid < 0)
        die_errno("cannot start the job's keeper at %s", path);
    if (pid > 0)
        return unix_connect(path);
    close(lock);
    be_keeper(job, path, listener, is_jobs);
}

/* `jail` is NULL for one of the step's own. Returns -1 if there is no such keeper and we may not start it. */
static int greet(const Job *job, const char *jail, bool may_start, SeatKind kind, int for_host)
{
    AUTO_FREE char *steps = format("step-%u-%016" PRIx64, kind, hash_text(HASH_START, job->ticket_path));
    AUTO_FREE char *path = keeper_path(jail ? jail : steps);
    AUTO_CLOSE const int lock = lock_keepers();
    int socket = unix_connect(path);
    if (socket < 0 && may_start)
        socket = start_keeper(job, path, jail, lock);
    AUTO_BUF Buf ticket = {0};
    buf_text(&ticket, job->ticket_path);
    if (socket < 0 ? may_start
                   : !slurm_note_send(socket, &(SlurmNote){SLURM_CALL, kind, ticket, for_host}, NO_DEADLINE))
        die_errno("cannot reach the job's keeper at %s", path);
    return socket;
}

/* A step that is cancelled meanwhile ends as its command would have. */
static int await_holder(const Job *job)
{
    AUTO_FREE char *dir = path_parent(job->ticket_path);
    AUTO_FREE char *notice = holder_refusal_path(dir, variable_or("SLURM_JOB_ID", ""), job->ticket.spec.jail);
    AUTO_FREE char *refusal = NULL;
    const int64_t start = now_ms();
    while (!refusal && now_ms() < start + HOLDER_MS) {
        const int socket = greet(job, job->ticket.spec.jail, false, SEAT_JOINS, -1);
        if (socket >= 0)
            return socket;
        if (was_terminated()) {
            abort_step_disarm();
            exit_like(W_EXITCODE(0, SIGTERM));
        }
        (void)poll(NULL, 0, (int)MIN(LOOK_MS + (now_ms() - start) / 8, LOOK_MAX_MS));
        refusal = read_text(AT_FDCWD, notice);
    }
    if (variable_is("SLURM_LOCALID", "0"))
        warn("this step does not share a jail with the job's others on %s, because the step that keeps that jail could "
             "not start: %s",
             host_name(), refusal ? refusal : "it " NO_ANSWER_IN_TIME);
    return -1;
}

/* A step must not get more than the jail that started it has, nor show that jail's variables to a narrower one. */
static void warn_of_other_policy(const Job *job)
{
    AUTO_FREE char *dir = keepers_dir();
    AUTO_FREE char *prefix = job_prefix();
    AUTO_FREE char *of_step = format("%sstep-", prefix);
    AUTO_FREE char *ours = format("%s%s", prefix, job->ticket.spec.jail);
    AUTO_STRINGS Strings names = {0};
    if (!variable_is("SLURM_LOCALID", "0") || !list_dir(AT_FDCWD, dir, &names) || strings_have(&names, ours))
        return;
    FOR_EACH (name, &names) {
        if (!starts_with(*name, prefix) || starts_with(*name, of_step))
            continue;
        warn(
            "this step cannot see the job's other processes on %s, because they have another policy. They were started "
            "with other options or another agent, or before a live grant",
            host_name());
        return;
    }
}

void seat_copy_messages(Seat *seat)
{
    char chunk[4096];
    ssize_t got = -1;
    while (seat->messages >= 0 && (got = read(seat->messages, chunk, sizeof chunk)) > 0) {
        (void)write_all(STDERR_FILENO, chunk, (size_t)got);
        spool_copy();
    }
    if (got == 0)
        close(take_fd(&seat->messages));
}

static void await_keeper(Seat *seat)
{
    for (bool has_spoken = false; !has_spoken;) {
        struct pollfd watched[] = {{seat->socket, POLLIN, 0},
                                   {seat->messages, POLLIN, 0},
                                   {spool_messages(), POLLIN, 0},
                                   {spool_changes(), POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0)
            die_errno("cannot wait for the job's keeper");
        seat_copy_messages(seat);
        spool_copy();
        has_spoken = watched[0].revents;
    }
}

/* If the keeper has gone instead, the next read says so. */
static Seat seat_at(int socket)
{
    AUTO_NOTE SlurmNote messages;
    return (Seat){.socket = socket,
                  .messages = slurm_note_receive(socket, &messages, NO_DEADLINE) ? take_fd(&messages.fd) : -1};
}

static bool sit_down(int socket, Seat *seat)
{
    *seat = seat_at(socket);
    await_keeper(seat);
    return frame_receive(socket, &seat->offer, OFFER_MAX, NO_DEADLINE);
}

bool seat_take(const Job *job, Seat *seat)
{
    const JobSpec *spec = &job->ticket.spec;
    const JailRole role = spec->role;
    if (role == JAIL_AWAITS)
        warn_of_other_policy(job);
    int socket = role == JAIL_AWAITS ? await_holder(job) : greet(job, spec->jail, role == JAIL_BUILDS, SEAT_JOINS, -1);
    FOR_EACH (jail, &spec->earlier_jails)
        socket = socket >= 0 ? socket : greet(job, *jail, false, SEAT_JOINS, -1);
    if (socket < 0 && role != JAIL_AWAITS)
        warn_of_other_policy(job);
    if (socket < 0 && role == JAIL_NEEDED)
        die("the file was not sent: the job has no jail on %s that this one may join; run sbcast in the job's script",
            host_name());
    return sit_down(socket >= 0 ? socket : greet(job, NULL, true, SEAT_JOINS, -1), seat);
}

bool seat_take_hosted(const Job *job, int for_host, Seat *seat)
{
    return sit_down(greet(job, NULL, true, SEAT_HOSTED, for_host), seat);
}

Seat seat_take_idle(const Job *job)
{
    return seat_at(greet(job, job->ticket.spec.jail, true, SEAT_IDLE, -1));
}

/* If the note cannot be sent, the keeper has gone already. */
void seat_leave(Seat *seat, int wait_status)
{
    if (slurm_note_send(seat->socket, &(SlurmNote){SLURM_EXIT, (uint32_t)wait_status, {0}, -1}, now_ms() + NOTE_MS))
        await_keeper(seat);
    seat_copy_messages(seat);
    close_at_exit(&seat->messages);
    close(seat->socket);
}
