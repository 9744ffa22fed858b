/* Keeps each running jail's snapshot in STATE/pending, locked for as long as its launcher lives. */
#include "guard/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "guard/review.h"
#include "state/places.h"

enum { SNAPSHOT_MAX = 1024 * 1024 * 1024, OTHERS_MAX = 32 };

static Snapshot own;
static const char *own_file;

static char *pending_dir(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "pending");
}

static Strings pending_files(void)
{
    AUTO_FREE char *dir = pending_dir();
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names)
        strings_take(&paths, path_join(dir, *name));
    return paths;
}

static bool load(int fd, Snapshot *snapshot)
{
    AUTO_BUF Buf bytes = {0};
    return read_all(fd, SNAPSHOT_MAX, &bytes) && snapshot_decode(&bytes, snapshot);
}

/* A file system without locks cannot say whether the run lives. A review that comes too early harms nothing. */
static bool is_abandoned(int fd)
{
    struct stat info;
    return (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(fd, &info) == 0 && info.st_nlink;
}

void guard_sweep(void)
{
    AUTO_STRINGS Strings paths = pending_files();
    FOR_EACH (path, &paths) {
        AUTO_CLOSE const int fd = open(*path, O_RDWR | O_CLOEXEC);
        Snapshot snapshot = {0};
        if (fd < 0 || !is_abandoned(fd))
            continue;
        /* An unfinished one is from a run whose command never started. */
        const bool whole = load(fd, &snapshot);
        AUTO_FREE char *run = run_state_dir(whole ? snapshot.run_id : "");
        AUTO_FREE char *log_path = path_join(run, "log.jsonl");
        AUTO_CLOSE const int log_fd = whole ? open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
        /* A project that this node cannot see is left for a node that can. */
        if (whole && !exists(snapshot.project) && !strstr(*path, host_name()))
            continue;
        if (whole)
            review(&snapshot, log_fd);
        if (unlink(*path) < 0 && errno != ENOENT)
            warn("cannot remove %s: %s", *path, strerror(errno));
    }
}

/* What a jail that is still running has planted must not pass for the way things were. */
static void adopt_older_samples(const char *path)
{
    AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
    Snapshot older = {0};
    if (fd < 0 || !load(fd, &older))
        return;
    FOR_EACH (sample, &own.samples) {
        const Sample *earlier = snapshot_find(&older, sample->path);
        const char *kind = sample->kind;
        if (earlier && !equal(kind, "report") && !samples_equal(earlier, sample))
            *sample = *earlier;
        sample->kind = kind;
    }
}

/* The descriptor holds the lock and stays open. A sweep may take the file before it is locked; then it is made again.
 */
static bool store(const char *path, const Buf *bytes)
{
    for (int tries = 0; tries < 10; tries++) {
        AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
        struct stat info;
        if (fd < 0 || (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0 && errno != ENOLCK && errno != ENOSYS) ||
            fstat(fd, &info) < 0)
            return false;
        if (info.st_nlink)
            return write_all(take_fd(&fd), bytes->data, bytes->size);
    }
    return false;
}

void guard_begin(const Plan *plan)
{
    if (!plan->guarded.count)
        return;
    own = snapshot_take(plan);
    AUTO_STRINGS Strings others = pending_files();
    /* The oldest last, so that it has the last word. */
    for (size_t i = MIN(others.count, OTHERS_MAX); i--;)
        adopt_older_samples(others.items[i]);
    AUTO_BUF Buf bytes = {0};
    snapshot_encode(&own, &bytes);
    AUTO_FREE char *dir = pending_dir();
    own_file = format("%s/%s@%s", dir, plan->run_id, host_name());
    if (make_dirs(dir, S_IRWXU) && store(own_file, &bytes))
        return;
    if (plan->policy->admin_set[KEY_AUTORUN_GUARD])
        die_errno("AUTORUN_GUARD is required; make room or set XDG_STATE_HOME, as it cannot write %s", own_file);
    warn("cannot write %s (%s), so if this run is killed, files that run programs later go unchecked", own_file,
         strerror(errno));
}

void guard_end(int log_fd)
{
    if (!own_file)
        return;
    review(&own, log_fd);
    if (unlink(own_file) < 0 && errno != ENOENT)
        warn("cannot remove %s: %s", own_file, strerror(errno));
    own_file = NULL;
}
