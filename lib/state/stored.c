#include "state/stored.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

enum { STORED_MAX = 256 * 1024 * 1024 };

bool stored_read(const char *path, Buf *bytes)
{
    if (read_file(AT_FDCWD, path, STORED_MAX, bytes))
        return true;
    if (errno != ENOENT && errno != ENOTDIR)
        die("cannot read %s: %s; check its mode", path, strerror(errno));
    return false;
}

static bool would_change(const char *path, StoredChange *change, const void *context, Buf *new)
{
    AUTO_BUF Buf old = {0};
    const bool is_there = stored_read(path, &old);
    new->size = 0;
    change(is_there ? &old : NULL, new, context);
    return old.size != new->size || (old.size && memcmp(old.data, new->data, old.size) != 0);
}

/* The file itself is replaced, so another is locked. Some cluster file systems have no locks, and must do without. */
static int take_lock(const char *path)
{
    AUTO_FREE char *dir = path_parent(path);
    AUTO_FREE char *name = format("%s.lock", path);
    AUTO_CLOSE int fd = make_dirs(dir, S_IRWXU) ? open(name, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    return fd >= 0 && (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0 || errno == ENOLCK || errno == ENOSYS) ? take_fd(&fd)
                                                                                                          : -1;
}

bool stored_update(const char *path, StoredChange *change, const void *context)
{
    AUTO_BUF Buf new = {0};
    if (!would_change(path, change, context, &new))
        return true;
    AUTO_CLOSE const int lock = take_lock(path);
    return lock >= 0 && (!would_change(path, change, context, &new) ||
                         replace_file(AT_FDCWD, path, new.data, new.size, S_IRUSR | S_IWUSR));
}
