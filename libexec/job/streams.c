/* Opens the job's input and log files. This runs inside the jail, so a path or a symlink cannot lead outside it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "job.h"
#include "slurm/pattern.h"
#include "state/lock.h"

static bool is_after(struct timespec a, struct timespec b)
{
    return a.tv_sec > b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec > b.tv_nsec);
}

/*
 * Several tasks may share one file, so it is truncated only if nothing has been written since the step was submitted.
 */
static bool empty_once(int fd, const char *path, struct timespec submitted)
{
    struct stat status;
    /* The lock is on a description of its own, which ends here. A log that cannot be locked is still written. */
    AUTO_CLOSE const int own =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    AUTO_CLOSE const int lock = own < 0 ? -1 : lock_take(own, path, HOLD_UNAIDED, true);
    const bool done = fstat(fd, &status) == 0 &&
                      (!S_ISREG(status.st_mode) || is_after(status.st_mtim, submitted) || ftruncate(fd, 0) == 0);
    if (lock >= 0)
        lock_release(path);
    return done;
}

static int open_log(const Payload *payload, const char *path, struct timespec submitted)
{
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (payload->batch && !payload->append ? O_TRUNC : 0);
    AUTO_FREE char *dir = path_parent(path);
    AUTO_CLOSE int fd = open(path, flags, 0666);
    if (fd < 0 && errno == ENOENT && make_dirs(dir, 0777))
        fd = open(path, flags, 0666);
    if (fd < 0 || (!payload->batch && !payload->append && !empty_once(fd, path, submitted)))
        return -1;
    return take_fd(&fd);
}

/* Returns NULL if the stream that Slurm set up is to be kept. */
static char *stream_path(const char *pattern, const Strings *slurm_env)
{
    const char *task = env_get(slurm_env, "SLURM_PROCID");
    if (*pattern == '/')
        return pattern_expand(pattern, slurm_env);
    return !*pattern || equal(pattern, STREAM_WITH_OUTPUT) || (task && equal(task, pattern)) ? NULL
                                                                                             : xstrdup("/dev/null");
}

void open_streams(const Payload *payload, const Strings *slurm_env, struct timespec submitted)
{
    char *const *patterns = payload->label.streams;
    const bool together =
        equal(patterns[STDERR_FILENO], STREAM_WITH_OUTPUT) ||
        (*patterns[STDERR_FILENO] ? equal(patterns[STDERR_FILENO], patterns[STDOUT_FILENO]) : payload->batch);
    /* Standard input is opened last, so that an error about it goes to the job's log. */
    for (int step = 1; step <= 3; step++) {
        const int stream = step % 3;
        const bool shared = stream == STDERR_FILENO && together;
        AUTO_FREE char *path = stream_path(patterns[stream], slurm_env);
        if (!path && !shared)
            continue;
        AUTO_CLOSE const int fd = shared                   ? dup(STDOUT_FILENO)
                                  : stream == STDIN_FILENO ? open(path, O_RDONLY | O_CLOEXEC)
                                                           : open_log(payload, path, submitted);
        if (fd < 0 || dup2(fd, stream) < 0)
            die_with(1, "cannot open %s in the job's jail: %s", path ? path : "the log", strerror(errno));
    }
}
