/*
 * A claim is a symlink, as making one is atomic on NFS and Lustre too. Its text is "HOST BOOT TABLE". The kernel does
 * not remove a claim when its holder dies, so the holder also locks one byte of the node's table, a file in the runtime
 * directory. Whoever gets that byte knows that a claim from the same table is dead. Other claims are judged by age.
 */
#include "state/lock.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/thread.h"
#include "state/runtime.h"

/* In a directory where someone had to do without flock. Hosts that have flock then make claims too. */
#define MARK ".claims-v1"
#define TABLE "claims-v1"

enum { MINUTE = 60, RETRY_MS = 20, RENEW_MS = 30000, PRIVATE = S_IRUSR | S_IWUSR };

static const struct {
    time_t stale_after;
    bool uses_table;
} holds[] = {
    [HOLD_BRIEFLY] = {MINUTE, true},
    [HOLD_UNAIDED] = {MINUTE, false},
    [HOLD_FOR_COMMAND] = {10 * MINUTE, true},
    [HOLD_WHILE_ALIVE] = {5 * MINUTE, true},
    [HOLD_INDEFINITELY] = {7 * 24 * 60 * MINUTE, true},
};

typedef struct {
    const char *path, *text;
    bool has_table;
    time_t stale_after;
} Claim;

static char *claim_path(const char *name)
{
    AUTO_FREE char *dir = path_parent(name);
    return format("%s/.%s.claim", dir, path_name(name));
}

char *lock_claim(const char *name)
{
    AUTO_FREE char *path = claim_path(name);
    return exists(path) ? take_pointer(&path) : NULL;
}

static char *this_boot(void)
{
    AUTO_FREE char *boot = read_text(AT_FDCWD, "/proc/sys/kernel/random/boot_id");
    return format("%s %.36s ", host_name(), boot ? boot : "-");
}

static bool is_from_this_host(const char *text)
{
    return starts_with(text, host_name()) && text[strlen(host_name())] == ' ';
}

static bool is_older(const char *path, time_t seconds)
{
    struct stat info;
    return lstat(path, &info) == 0 && time(NULL) - info.st_mtime > seconds;
}

static bool is_stale(const Claim *ours)
{
    AUTO_FREE char *text = read_link(AT_FDCWD, ours->path);
    AUTO_FREE char *boot = this_boot();
    if (text && ((ours->has_table && equal(text, ours->text)) || (is_from_this_host(text) && !starts_with(text, boot))))
        return true;
    return is_older(ours->path, ours->stale_after);
}

/* One process at a time may do this, or the slower of two would remove the claim that the faster has just made. */
static bool remove_if_stale(const Claim *ours)
{
    AUTO_FREE char *turn = format("%s~", ours->path);
    if (!is_stale(ours))
        return false;
    if (symlink(ours->text, turn) < 0)
        return is_older(turn, MINUTE) && unlink(turn) == 0;
    const bool is_removed = is_stale(ours) && unlink(ours->path) == 0;
    return unlink(turn) == 0 && is_removed;
}

static bool make_claim(const Claim *ours, bool waits)
{
    while (symlink(ours->text, ours->path) < 0) {
        if (errno != EEXIST)
            return false;
        if (remove_if_stale(ours))
            continue;
        errno = EWOULDBLOCK;
        if (!waits)
            return false;
        (void)poll(NULL, 0, RETRY_MS);
    }
    return true;
}

/* The directory may have several paths, so its inode stands for it. */
static int lock_table(const char *name, bool waits)
{
    AUTO_FREE char *dir = path_parent(name);
    const char *runtime = usual_runtime_dir();
    const bool is_ours = (mkdir(runtime, S_IRWXU) == 0 || errno == EEXIST) && is_private_dir(runtime);
    AUTO_FREE char *path = is_ours ? path_join(runtime, TABLE) : NULL;
    AUTO_CLOSE int table = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE) : -1;
    struct stat info;
    if (table < 0 || stat(dir, &info) < 0)
        return -1;
    const uint64_t key = hash_text(hash_bytes(HASH_START, &info.st_ino, sizeof info.st_ino), path_name(name));
    struct flock byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)(key >> 2), .l_len = 1};
    return TEMP_FAILURE_RETRY(fcntl(table, waits ? F_OFD_SETLKW : F_OFD_SETLK, &byte)) == 0 ? take_fd(&table) : -1;
}

static void *keep_renewing(void *path)
{
    do
        (void)poll(NULL, 0, RENEW_MS);
    while (utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT);
    free(path);
    return NULL;
}

/* The thread must take none of the caller's signals. If it cannot start, the claim only goes stale early. */
void lock_keep_alive(const char *name)
{
    AUTO_FREE char *path = lock_claim(name);
    sigset_t all, before;
    if (!path || sigfillset(&all) < 0 || pthread_sigmask(SIG_SETMASK, &all, &before) != 0)
        return;
    char *copy = xstrdup(path);
    if (!thread_start(NULL, keep_renewing, copy))
        free(copy);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static int take_claim(int fd, const char *name, Hold hold, bool waits)
{
    errno = 0;
    AUTO_CLOSE int table = holds[hold].uses_table ? lock_table(name, waits) : -1;
    struct stat info = {0};
    if (table < 0 ? errno == EWOULDBLOCK : fstat(table, &info) < 0)
        return -1;
    AUTO_FREE char *boot = this_boot(), *path = claim_path(name);
    AUTO_FREE char *text = format("%s%jx-%jx", boot, (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    if (!make_claim(&(Claim){path, text, table >= 0, holds[hold].stale_after}, waits))
        return -1;
    return table >= 0 ? take_fd(&table) : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

bool means_no_flock(int cause)
{
    return cause == ENOSYS || cause == ENOLCK || cause == EOPNOTSUPP;
}

int lock_take(int fd, const char *name, Hold hold, bool waits)
{
    const bool has_flock = TEMP_FAILURE_RETRY(flock(fd, LOCK_EX | (waits ? 0 : LOCK_NB))) == 0;
    if (!has_flock && !means_no_flock(errno))
        return -1;
    AUTO_FREE char *dir = path_parent(name);
    AUTO_FREE char *mark = path_join(dir, MARK);
    if (has_flock && !exists(mark))
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (!has_flock && hold != HOLD_UNAIDED && symlink("no flock", mark) < 0 && errno != EEXIST)
        return -1;
    return take_claim(fd, name, hold, waits);
}

int lock_open(const char *path, const char *name, Hold hold, bool waits)
{
    AUTO_CLOSE const int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, PRIVATE);
    return fd < 0 ? -1 : lock_take(fd, name, hold, waits);
}

void lock_release(const char *name)
{
    const int cause = errno;
    AUTO_FREE char *path = claim_path(name);
    AUTO_FREE char *text = read_link(AT_FDCWD, path);
    if (text && is_from_this_host(text) && unlink(path) < 0)
        warn("other hosts will wait for a lock, as %s cannot be removed: %s", path, strerror(errno));
    errno = cause;
}

/* For exit(), which gives no argument. */
static struct {
    pid_t holder;
    char *name;
} last;

void lock_release_now(void)
{
    if (getpid() == last.holder)
        lock_release(last.name);
}

void lock_release_at_exit(const char *name)
{
    last.holder = getpid();
    last.name = xstrdup(name);
    if (atexit(lock_release_now) != 0)
        die("out of memory");
}
