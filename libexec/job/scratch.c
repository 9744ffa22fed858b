#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "job.h"
#include "state/runtime.h"

enum { TRIES = 20, JANITOR_MS = 500 };

/* The scratch directory, under a shared lock that our children inherit. */
static int held = -1;

static bool is_on_disk(const char *dir)
{
    struct statfs system;
    return statfs(dir, &system) == 0 && system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC;
}

static bool has_locks(const char *dir)
{
    AUTO_CLOSE const int fd = open(dir, OPEN_DIR);
    return fd < 0 || flock(fd, LOCK_SH | LOCK_NB) == 0 || errno == EWOULDBLOCK;
}

/* TMPDIR can be trusted here. It comes from the site's prolog or from Slurm, never from the submitting jail. */
static char *choose_base(void)
{
    const char *candidates[] = {env_nonempty("TMPDIR"), "/tmp", "/var/tmp"};
    for (size_t i = 0; i < COUNT(candidates); i++) {
        char *real = candidates[i] ? realpath(candidates[i], NULL) : NULL;
        if (real && access(real, W_OK | X_OK) == 0 && is_on_disk(real) && has_locks(real))
            return real;
        free(real);
    }
    return xstrdup("/tmp");
}

/*
 * The user's own directory may be granted to jobs as scratch space. There all jobs' directories have one parent, which
 * a jail can have hidden before the others exist. It is never removed, as that would drop those masks.
 */
static char *parent_in(const char *base)
{
    struct stat info;
    AUTO_FREE char *parent = path_join(base, JOB_DIRS_NAME);
    const bool is_ours = stat(base, &info) == 0 && info.st_uid == getuid();
    if (is_ours && mkdir(parent, S_IRWXU) < 0 && errno != EEXIST)
        die_errno("cannot make %s", parent);
    return is_ours && is_private_dir(parent) ? take_pointer(&parent) : xstrdup(base);
}

/* Returns the locked directory, or -1 if another user could have prepared it or it was removed before we locked it. */
static int lock_dir(const char *path, int how)
{
    AUTO_CLOSE int fd = open(path, OPEN_DIR);
    struct stat opened, named;
    if (fd < 0 || fstat(fd, &opened) < 0 || opened.st_uid != getuid() || (opened.st_mode & 077) || flock(fd, how) < 0 ||
        lstat(path, &named) < 0 || !same_file(&opened, &named))
        return -1;
    return take_fd(&fd);
}

static bool remove_if_unused(const char *path)
{
    AUTO_CLOSE const int fd = lock_dir(path, LOCK_EX | LOCK_NB);
    if (fd >= 0)
        remove_tree(AT_FDCWD, path);
    return fd >= 0;
}

/* Removes the directories of killed jobs. The prefix includes the node's name, as locks may not work across nodes. */
static void sweep(const char *base, const char *prefix)
{
    AUTO_STRINGS Strings names = {0};
    if (!list_dir(AT_FDCWD, base, &names))
        return;
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(base, *name);
        if (starts_with(*name, prefix))
            remove_if_unused(path);
    }
}

/*
 * Removes the directory if all its users are killed. The janitor is an orphan, which Slurm kills too only where it
 * tracks processes by cgroup. There the next sweep has to do it.
 */
static void start_janitor(const char *dir)
{
    const pid_t pid = fork();
    if (pid > 0)
        wait_for(pid);
    if (pid != 0)
        return;
    if (setsid() < 0 || fork() != 0 || !arrange_descriptors((const int[]){-1, -1, -1}, 3))
        _exit(0);
    (void)prctl(PR_SET_NAME, "job-janitor");
    for (bool is_unused = false; !is_unused && exists(dir);) {
        (void)poll(NULL, 0, JANITOR_MS);
        is_unused = remove_if_unused(dir);
    }
    _exit(0);
}

char *scratch_open(const char *session)
{
    AUTO_FREE char *disk = choose_base(), *base = parent_in(disk);
    const char *node = env_nonempty("SLURMD_NODENAME"), *id = env_nonempty("SLURM_JOB_ID");
    AUTO_FREE char *prefix = format("agent-sandbox-job-%u-%s.", getuid(), node ? node : "");
    AUTO_FREE char *dir = format("%s/%s%s.%s", base, prefix, id ? id : "", session);
    AUTO_FREE char *tmp = path_join(dir, "tmp");
    bool first = false;
    for (int try = 0; held < 0 && try < TRIES; try++) {
        first = mkdir(dir, 0700) == 0;
        held = lock_dir(dir, LOCK_SH);
    }
    if (held < 0 || (mkdir(tmp, 0700) < 0 && errno != EEXIST))
        die_errno("cannot make the job's temporary directory %s", dir);
    if (first) {
        start_janitor(dir);
        sweep(base, prefix);
    }
    return take_pointer(&dir);
}

void scratch_close(const char *dir)
{
    close(take_fd(&held));
    remove_if_unused(dir);
}
