/* A login file on disk. A jail may write its directory, so no link is followed and nothing waits without a deadline. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "login.h"
#include "state/lock.h"

enum { STALE_S = 60, RETRY_MS = 20, TRIAL_SIZE = 64 * 1024, PRIVATE = S_IRUSR | S_IWUSR };

Store store_open(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    const Store store = {open_no_links(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY, 0), path_name(path), path};
    if (store.dir < 0)
        die_errno("cannot open %s", parent);
    return store;
}

json_t *store_read(const Store *store)
{
    AUTO_CLOSE const int fd = openat(store->dir, store->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_BUF Buf text = {0};
    if (fd < 0 || !read_all(fd, LOGIN_FILE_MAX, &text))
        return NULL;
    json_t *document = text.size ? parse_object(text.data) : NULL;
    errno = EINVAL;
    return document;
}

/* The name holds the login file's own, so that no jail with the route is shown it. NULL with errno. */
static char *write_beside(const Store *store, const void *bytes, size_t size)
{
    AUTO_FREE char *tag = random_hex(4);
    AUTO_FREE char *name = format(".%s.%s.tmp", store->name, tag);
    AUTO_CLOSE const int fd = openat(store->dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE);
    if (fd >= 0 && write_all(fd, bytes, size) && fsync(fd) == 0)
        return take_pointer(&name);
    const int cause = errno;
    (void)unlinkat(store->dir, name, 0); /* it may never have been made */
    errno = cause;
    return NULL;
}

bool store_has_room(const Store *store)
{
    AUTO_FREE char *filler = xmalloc(TRIAL_SIZE);
    AUTO_FREE char *name = write_beside(store, filler, TRIAL_SIZE);
    return name && unlinkat(store->dir, name, 0) == 0;
}

/* If the rename fails, the new version stays beside the file, as it may be the only copy of a token. */
bool store_write(const Store *store, const json_t *document)
{
    AUTO_FREE char *text = document_text(document);
    AUTO_FREE char *name = write_beside(store, text, strlen(text));
    if (!name || renameat(store->dir, name, store->dir, store->name) < 0)
        return false;
    (void)fsync(store->dir); /* not every file system can */
    return true;
}

/* Its holder renews the directory's time, so an old one was left by a crash. */
static bool try_directory(const char *name, Lock *lock)
{
    struct stat info;
    if (fstatat(lock->dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && labs(time(NULL) - info.st_mtime) > STALE_S)
        (void)unlinkat(lock->dir, name, S_ISDIR(info.st_mode) ? AT_REMOVEDIR : 0); /* another may have been first */
    lock->name = mkdirat(lock->dir, name, S_IRWXU) == 0 ? name : NULL;
    return lock->name;
}

/* Where the file system has no locks, the agent does without, and our own processes agree on a directory. */
static bool try_flock(const char *name, Lock *lock)
{
    (void)snprintf(lock->substitute, sizeof lock->substitute, "%s.claim", name);
    if (lock->fd < 0)
        lock->fd = openat(lock->dir, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, PRIVATE);
    return lock->fd >= 0 && (flock(lock->fd, LOCK_EX | LOCK_NB) == 0 ||
                             (means_no_flock(errno) && try_directory(lock->substitute, lock)));
}

bool store_lock_take(const Provider *provider, const Store *store, const char *name, int64_t deadline, Lock *lock)
{
    lock->dir = store->dir;
    while (name && !(provider->uses_flock ? try_flock : try_directory)(name, lock)) {
        if (errno != EEXIST && errno != EWOULDBLOCK)
            return false;
        if (now_ms() > deadline) {
            errno = EBUSY;
            return false;
        }
        (void)poll(NULL, 0, RETRY_MS);
    }
    return true;
}

/* If either of these fails, the lock goes stale. */
void store_lock_renew(const Lock *lock)
{
    if (lock->name)
        (void)utimensat(lock->dir, lock->name, NULL, AT_SYMLINK_NOFOLLOW);
}

void store_lock_release(const Lock *lock)
{
    if (lock->name)
        (void)unlinkat(lock->dir, lock->name, AT_REMOVEDIR);
    close_at_exit(&lock->fd);
}
