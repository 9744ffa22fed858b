#include "keeper.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "frontend/refusal.h"
#include "slurm/ledger.h"
#include "slurm/protocol.h"
#include "state/runtime.h"

enum {
    NOTE_MS = 30000,
    ARRIVAL_MS = 10000,
    OVERTIME_LOOK_MS = 500,
    USUAL_KILL_WAIT = 30,
    OFFER_MAX = 256 * 1024 * 1024
};

typedef struct {
    int socket;
    bool is_owner, is_idle;
} Guest;

typedef struct {
    const Job *job;
    const char *path;
    int listener, messages;
    LIST(Guest) guests;
    size_t owners_to_come;
    int64_t deadline; /* for those to come, and later for the steps that outlast the job */
    bool ends_job;    /* the job ends with the owners */
    bool is_overtime; /* they have ended, and the other steps have been told */
    int status;       /* the worst of the owners' */
    pid_t launcher;   /* 0 until a task wants the jail */
    int channel;      /* to host.c; -1 without a jail */
    Frame offer;
} Keeper;

char *keepers_dir(void)
{
    const char *runtime = runtime_dir(true);
    char *dir = runtime ? path_join(runtime, "jobs-v1") : NULL;
    if (!dir || (mkdir(dir, S_IRWXU) < 0 && errno != EEXIST))
        die_errno("cannot make a directory for the job in %s; check that it has room", runtime_dir_name());
    return dir;
}

int lock_keepers(void)
{
    AUTO_FREE char *dir = keepers_dir();
    const int fd = open(dir, OPEN_DIR);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
        die_errno("cannot lock %s", dir);
    return fd;
}

/* Only our own programs have run in the jail so far, so the handles are the true ones. */
static void add_handles(Frame *offer, pid_t host, int news)
{
    for (JailHandle handle = 0; handle < HANDLE_COUNT; handle++) {
        AUTO_FREE char *path = format("/proc/%d/%s", host, jail_handle_names[handle]);
        if ((offer->fds[handle] = open(path, O_RDONLY | O_CLOEXEC)) < 0)
            die_errno("cannot open %s of the job's jail", jail_handle_names[handle]);
    }
    offer->fds[OFFER_NEWS] = news;
    offer->fd_count = OFFER_FDS;
}

/* If the launch fails, the launcher has said why, and the tasks see their connections close. */
static void build_jail(Keeper *self, SeatKind kind)
{
    int news[2] = {-1, 0};
    if (kind == SEAT_JOINS && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, news) < 0)
        die_errno("cannot make a channel to the launcher");
    self->launcher = job_launch(self->job, "host", news[1], &self->channel);
    if (kind == SEAT_JOINS && close(news[1]) == 0 && frame_receive(news[0], &self->offer, OFFER_MAX, NO_DEADLINE) &&
        !self->offer.body.size) {
        close(news[0]);
        close(take_fd(&self->channel));
        return;
    }
    const pid_t host = channel_peer(self->channel);
    if (!host) {
        wait_for(self->launcher);
        exit(EXIT_OUR_FAILURE);
    }
    if (kind == SEAT_JOINS)
        add_handles(&self->offer, host, news[0]);
    fabric_start(self->job, host);
}

/* If sending to a task fails it has gone, which the next poll shows. */
static void admit(Keeper *self)
{
    AUTO_CLOSE int socket = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket < 0)
        die_errno("cannot let a task into the job's jail");
    AUTO_NOTE SlurmNote hello;
    if (!slurm_note_receive(socket, &hello, now_ms() + NOTE_MS))
        return;
    const Guest guest = {take_fd(&socket), equal(hello.bytes.data, self->job->ticket_path), hello.number == SEAT_IDLE};
    PUSH(&self->guests, guest);
    self->owners_to_come -= guest.is_owner && self->owners_to_come;
    const SlurmNote messages = {.kind = SLURM_RELAY, .fd = guest.is_owner || !guest.is_idle ? self->messages : -1};
    slurm_note_send(guest.socket, &messages, now_ms() + NOTE_MS);
    if (guest.is_idle)
        return;
    if (!self->launcher)
        build_jail(self, (SeatKind)hello.number);
    if (hello.fd >= 0 &&
        !slurm_note_send(self->channel, &(SlurmNote){.kind = SLURM_RUN, .fd = hello.fd}, now_ms() + NOTE_MS))
        die_errno("cannot let a task into the step's jail");
    (void)frame_send(guest.socket, &self->offer.body, self->offer.fds, self->offer.fd_count, now_ms() + NOTE_MS);
}

static bool has_owner(const Keeper *self)
{
    FOR_EACH (guest, &self->guests)
        if (guest->is_owner)
            return true;
    return self->owners_to_come;
}

static bool has_task(const Keeper *self)
{
    FOR_EACH (guest, &self->guests)
        if (!guest->is_idle)
            return true;
    return false;
}

/* The last owner's connection stays open until we exit. Our children have copies of the others, hence the shutdown. */
static void see_off(Keeper *self, Guest *leaving)
{
    const Guest guest = *leaving;
    AUTO_NOTE SlurmNote end;
    const int status =
        slurm_note_receive(guest.socket, &end, now_ms() + NOTE_MS) ? (int)end.number : W_EXITCODE(0, SIGKILL);
    *leaving = self->guests.items[--self->guests.count];
    if (guest.is_owner && shell_status(status) > shell_status(self->status))
        self->status = status;
    if (guest.is_owner && !has_owner(self))
        return;
    (void)shutdown(guest.socket, SHUT_RDWR);
    close(guest.socket);
}

static bool has_one_node(void)
{
    return variable_is("SLURM_JOB_NUM_NODES", "1") && !env_nonempty("SLURM_HET_SIZE");
}

static int64_t kill_wait_ms(void)
{
    AUTO_FREE char *config = ask_slurm("scontrol", WORDS("show", "config"));
    const char *line = config ? strstr(config, "\nKillWait ") : NULL;
    return 1000 * (line ? strtol(line + strcspn(line, "0123456789"), NULL, 10) : USUAL_KILL_WAIT);
}

/* Whether a step of the user's is running, perhaps only on other nodes. */
static bool has_step_anywhere(void)
{
    AUTO_FREE char *id = own_job_id();
    if (!id || was_terminated() || has_one_node())
        return false;
    AUTO_FREE char *steps = ask_slurm("squeue", WORDS("--noheader", "--steps", "--format=%i %j", "--jobs", id));
    AUTO_STRINGS Strings lines = split(steps, "\n");
    FOR_EACH (line, &lines)
        if (is_numbered_step(*line) && !ends_with(*line, " " HOLDER_STEP_NAME))
            return true;
    return false;
}

/*
 * Slurm ends a job's other steps when its script has ended, with SIGTERM and then KillWait seconds to finish. They need
 * this jail for that time, as they or their srun are in it. So Slurm cannot know yet, and we do the same in its place.
 */
static void begin_overtime(Keeper *self)
{
    AUTO_FREE char *id = own_job_id();
    if (id && !was_terminated())
        free(ask_slurm("scancel", WORDS("--quiet", "--signal=TERM", id)));
    self->deadline = now_ms() + kill_wait_ms();
    self->is_overtime = true;
}

static bool try_to_retire(const Keeper *self, bool must)
{
    AUTO_CLOSE const int lock = lock_keepers();
    if (!must && wait_ready(self->listener, POLLIN, 0))
        return false;
    (void)unlink(self->path);
    return true;
}

/* Waits for anything to happen and deals with it. False if the jail has ended by itself. */
static bool attend(Keeper *self)
{
    enum { LISTENER, CHANNEL, FIRST_GUEST };
    PollList watched = {0};
    PUSH(&watched, (struct pollfd){self->listener, POLLIN, 0});
    PUSH(&watched, (struct pollfd){self->channel, POLLRDHUP, 0});
    FOR_EACH (guest, &self->guests)
        PUSH(&watched, (struct pollfd){guest->socket, POLLIN, 0});
    AUTO_FREE struct pollfd *items = watched.items;
    const int64_t due = self->is_overtime      ? now_ms() + OVERTIME_LOOK_MS
                        : self->owners_to_come ? self->deadline
                                               : NO_DEADLINE;
    if (TEMP_FAILURE_RETRY(poll(items, watched.count, poll_timeout(due))) < 0)
        die_errno("cannot wait for the job's tasks");
    if (items[CHANNEL].revents)
        return false;
    for (size_t i = watched.count; i-- > FIRST_GUEST;)
        if (items[i].revents)
            see_off(self, &self->guests.items[i - FIRST_GUEST]);
    if (items[LISTENER].revents)
        admit(self);
    else if (now_ms() >= self->deadline)
        self->owners_to_come = 0;
    return true;
}

static void keep(Keeper *self)
{
    for (;;) {
        const bool must_end = !attend(self) || (self->is_overtime && now_ms() >= self->deadline);
        const bool is_needed =
            !must_end && (has_owner(self) || has_task(self) || (self->ends_job && has_step_anywhere()));
        if (!is_needed && try_to_retire(self, must_end))
            return;
        if (self->ends_job && !has_owner(self) && !self->is_overtime)
            begin_overtime(self);
    }
}

/* We outlive the task that started us, so we keep none of its streams. Returns the pipe that our messages go to. */
static int leave_task(void)
{
    int ends[2];
    const Descriptors all = open_descriptors();
    FOR_EACH (fd, &all)
        if (*fd > STDERR_FILENO && fcntl(*fd, F_GETFD) == 0)
            close(*fd);
    free(all.items);
    AUTO_CLOSE const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (setsid() < 0 || pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
        dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
        die_errno("cannot let go of the task's descriptors");
    close(ends[1]);
    return ends[0];
}

static size_t tasks_on_this_node(const Job *job)
{
    AUTO_STRINGS Strings ids = split(job->ticket.payload.batch ? NULL : env_nonempty("SLURM_GTIDS"), ",");
    return MAX(ids.count, 1);
}

/* A job that srun has made goes on for as long as a task on any of its nodes does. */
static bool ends_with_its_tasks_here(const Job *job)
{
    return job->ticket.payload.batch || (*job->ticket.spec.ledger && has_one_node());
}

void be_keeper(const Job *job, const char *path, int listener, bool is_jobs)
{
    refusal_watch(NULL, job_identity(job));
    Keeper self = {.job = job,
                   .path = path,
                   .listener = listener,
                   .messages = leave_task(),
                   .owners_to_come = tasks_on_this_node(job),
                   .deadline = now_ms() + ARRIVAL_MS,
                   .ends_job = is_jobs && ends_with_its_tasks_here(job),
                   .channel = -1};
    if (!raise_descriptor_limit())
        warn("the job may run out of descriptors: %s", strerror(errno));
    keep(&self);
    /* Our chaperon will wait for the holder, so that must not wait for us. */
    FOR_EACH (guest, &self.guests)
        if (guest->is_idle && !guest->is_owner)
            (void)shutdown(guest->socket, SHUT_RDWR);
    if (self.channel >= 0)
        slurm_note_send(self.channel, &(SlurmNote){SLURM_EXIT, (uint32_t)self.status, {0}, -1}, now_ms() + NOTE_MS);
    if (self.launcher)
        wait_for(self.launcher);
    fabric_stop();
    scratch_close(job->scratch);
    _exit(0);
}
