#include "state/stored.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "state/lock.h"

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

/* The file itself is replaced, so another is locked. */
bool stored_update(const char *path, StoredChange *change, const void *context)
{
    AUTO_BUF Buf new = {0};
    if (!would_change(path, change, context, &new))
        return true;
    AUTO_FREE char *dir = path_parent(path), *name = format("%s.lock", path);
    AUTO_CLOSE const int lock = make_dirs(dir, S_IRWXU) ? lock_open(name, name, HOLD_BRIEFLY, true) : -1;
    if (lock < 0)
        return false;
    const bool is_stored = !would_change(path, change, context, &new) ||
                           replace_file(AT_FDCWD, path, new.data, new.size, S_IRUSR | S_IWUSR);
    lock_release(name);
    return is_stored;
}
