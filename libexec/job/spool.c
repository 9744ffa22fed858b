/*
 * Slurm opens a job's log outside the jail and follows symlinks, so it is given a file of ours. The job opens its real
 * log inside the jail, and what Slurm writes to ours ("CANCELLED ... DUE TO TIME LIMIT") is copied there.
 */
#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "job.h"
#include "slurm/pattern.h"

#define SLURMS_FILE "/proc/self/fd/2"

int spool_open(Spool *spool)
{
    int ends[2];
    spool->source = open(SLURMS_FILE, O_RDONLY | O_CLOEXEC);
    if (spool->source < 0 || pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
        die_errno("cannot read what Slurm writes about the job");
    spool->launcher = ends[0];
    /* Without a watch the lines still come, with the signal that follows them. */
    spool->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (spool->changes >= 0 && inotify_add_watch(spool->changes, SLURMS_FILE, IN_MODIFY) < 0)
        close(take_fd(&spool->changes));
    return ends[1];
}

static void remove_slurms_file(const Job *job, int fd)
{
    AUTO_FREE char *path = fd_path(fd);
    if (path && starts_with(path_name(path), path_name(job->ticket_path)))
        unlink(path);
}

void spool_attach(Spool *spool, const Job *job, int log)
{
    spool->log = log;
    remove_slurms_file(job, STDOUT_FILENO);
    remove_slurms_file(job, STDERR_FILENO);
}

/* Until there is nothing more to read for now. False at the end of the input. */
static bool pour(int from, int to)
{
    char chunk[4096];
    ssize_t got;
    while ((got = read(from, chunk, sizeof chunk)) > 0)
        if (to >= 0)
            write_all(to, chunk, (size_t)got);
    return got < 0;
}

void spool_copy(Spool *spool)
{
    if (spool->launcher >= 0 && !pour(spool->launcher, STDERR_FILENO))
        close(take_fd(&spool->launcher));
    if (spool->changes >= 0)
        pour(spool->changes, -1);
    if (spool->log >= 0)
        pour(spool->source, spool->log);
}

/* If the job never opened its log, the reason goes to a new file there, reached through no symlink. */
void spool_close(Spool *spool, const Job *job)
{
    const char *pattern = job->ticket.orders.last_resort;
    if (spool->log < 0 && spool->source >= 0 && *pattern) {
        AUTO_STRINGS Strings env = env_current();
        AUTO_FREE char *path = pattern_expand(pattern, &env);
        const int log = open_no_links(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (log >= 0)
            spool_attach(spool, job, log);
    }
    spool_copy(spool);
}
