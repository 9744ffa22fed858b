/*
 * Slurm opens a job's log outside the jail and follows symlinks, so the jail could make it overwrite any file. Slurm is
 * therefore given a file of ours. The job opens its real log inside the jail, and we copy Slurm's messages, such as
 * "CANCELLED ... DUE TO TIME LIMIT", from our file to that log.
 *
 * Where a node cannot write that file, Slurm runs nothing and says nothing. So a first job's file is a link to
 * /dev/ptmx, which gives a new terminal on any node, and we read Slurm's messages from its other end.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <termios.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "job.h"
#include "slurm/pattern.h"

#define SLURMS_FILE "/proc/self/fd/2"

static struct {
    pid_t owner;
    const char *last_resort, *ticket_path;
    char *names[2];   /* of the files that Slurm writes to */
    int source, sink; /* Slurm's error file, open for reading and for writing */
    int changes;      /* inotify: readable when that file has grown */
    int messages;     /* our own stdout and stderr, and the launcher's */
    bool is_terminal; /* `changes` is then the terminal's other end, and `source` and `sink` are in memory */
    int log;          /* the user's log */
} spool = {.source = -1, .sink = -1, .changes = -1, .messages = -1, .log = -1};

void spool_attach(int log)
{
    spool.log = log;
    for (size_t i = 0; i < COUNT(spool.names); i++)
        if (spool.names[i])
            unlink(spool.names[i]);
}

int spool_changes(void)
{
    return spool.changes;
}

int spool_messages(void)
{
    return spool.messages;
}

/* Copies until nothing more can be read without blocking. If `to` is -1 the bytes are discarded. */
static void copy_available(int from, int to)
{
    char chunk[4096];
    for (ssize_t got; from >= 0 && (got = read(from, chunk, sizeof chunk)) > 0;)
        if (to >= 0)
            write_all(to, chunk, (size_t)got);
}

void spool_copy(void)
{
    copy_available(spool.messages, spool.sink);
    copy_available(spool.changes, spool.is_terminal ? spool.sink : -1);
    if (spool.log >= 0)
        copy_available(spool.source, spool.log);
}

/*
 * If the job failed before it opened its log, the error goes to a new file beside it. We are outside the jail, so no
 * symlink is followed and no existing file is opened.
 */
static void spool_close(void)
{
    if (getpid() != spool.owner)
        return;
    if (spool.log < 0 && *spool.last_resort) {
        AUTO_STRINGS Strings env = env_current();
        env_unset(&env, "SLURM_JOB_NAME"); /* the jail chooses the name, which may contain slashes */
        AUTO_FREE char *path = pattern_expand(spool.last_resort, &env);
        const int log = open_no_links(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (log >= 0)
            spool_attach(log);
    }
    AUTO_FREE char *beside = format("%s" TICKET_OUTPUT, spool.ticket_path);
    if (spool.log < 0 && spool.is_terminal)
        spool.log = open(beside, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    spool_copy();
}

static char *name_if_ours(const Job *job, int fd)
{
    AUTO_FREE char *path = fd_path(fd);
    return path && starts_with(path_name(path), path_name(job->ticket_path)) ? take_pointer(&path) : NULL;
}

static void use_memory(void)
{
    spool.sink = memory_file("", 0);
    AUTO_FREE char *memory = fd_link(spool.sink);
    spool.source = open(memory, O_RDONLY | O_CLOEXEC);
}

/* A site's filter may have given Slurm another file, which the jail could have made a link to one that it cannot read.
 */
static void use_files(const Job *job)
{
    spool.names[0] = name_if_ours(job, STDOUT_FILENO);
    spool.names[1] = name_if_ours(job, STDERR_FILENO);
    if (!spool.names[1]) {
        use_memory();
        return;
    }
    spool.source = open(SLURMS_FILE, O_RDONLY | O_CLOEXEC);
    spool.sink = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    /* Without inotify the messages are still copied, when the signal that follows them wakes us. */
    spool.changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (spool.changes >= 0 && inotify_add_watch(spool.changes, SLURMS_FILE, IN_MODIFY) < 0)
        close(take_fd(&spool.changes));
}

/* -1 unless `fd` is a terminal's master. */
static int other_end(int fd)
{
    char name[64];
    struct termios modes;
    AUTO_CLOSE int end = ptsname_r(fd, name, sizeof name) == 0 && unlockpt(fd) == 0
                             ? open(name, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)
                             : -1;
    if (end < 0 || tcgetattr(end, &modes) < 0)
        return -1;
    cfmakeraw(&modes);
    return tcsetattr(end, TCSANOW, &modes) == 0 ? take_fd(&end) : -1;
}

/* Our copy of the master stays open, so that the other end never hangs up. */
static void use_terminal(const Job *job)
{
    AUTO_CLOSE const int output = other_end(STDOUT_FILENO);
    AUTO_FREE char *proof = format("%s" TICKET_PROOF, job->ticket_path);
    AUTO_CLOSE const int made = open(proof, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0) >= 0)
        use_memory();
    /* A task prolog may have printed something. */
    copy_available(output, spool.sink);
}

void spool_open(const Job *job)
{
    int ends[2];
    spool.owner = getpid();
    spool.last_resort = job_last_resort(job);
    spool.ticket_path = job->ticket_path;
    spool.changes = other_end(STDERR_FILENO);
    spool.is_terminal = spool.changes >= 0;
    (spool.is_terminal ? use_terminal : use_files)(job);
    if (spool.source < 0 || spool.sink < 0 || pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
        atexit(spool_close) != 0 || dup2(ends[1], STDOUT_FILENO) < 0 || dup2(ends[1], STDERR_FILENO) < 0)
        die_errno("cannot read what Slurm writes about the job");
    close(ends[1]);
    spool.messages = ends[0];
}
