/*
 * Landlock does not restrict changes to modes, owners, times or extended attributes. So the supervisor makes those
 * changes for the caller, and only where the jail may write.
 */
#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "base/files.h"
#include "kernel/landlock.h"
#include "supervisor.h"

/* `file` is a path in /proc/self/fd. `values` are the call's arguments after those that identify the file. */
typedef long Change(const Syscall *call, const char *file, const uint64_t *values);

static long set_mode(const Syscall *call, const char *file, const uint64_t *values)
{
    (void)call;
    return chmod(file, (mode_t)values[0]);
}

static long set_owner(const Syscall *call, const char *file, const uint64_t *values)
{
    (void)call;
    return chown(file, (uid_t)values[0], (gid_t)values[1]);
}

static long set_size(const Syscall *call, const char *file, const uint64_t *values)
{
    (void)call;
    return truncate(file, (off_t)values[0]);
}

static long set_times(const Syscall *call, const char *file, const uint64_t *values)
{
    struct timespec times[2];
    if (values[0] && !caller_read(call, values[0], times, sizeof times))
        return -1;
    return utimensat(AT_FDCWD, file, values[0] ? times : NULL, 0);
}

#ifdef SYS_utime
static long set_microseconds(const Syscall *call, const char *file, const uint64_t *values)
{
    struct timeval times[2];
    if (values[0] && !caller_read(call, values[0], times, sizeof times))
        return -1;
    return syscall(SYS_utimes, file, values[0] ? times : NULL);
}

static long set_seconds(const Syscall *call, const char *file, const uint64_t *values)
{
    struct utimbuf times;
    if (values[0] && !caller_read(call, values[0], &times, sizeof times))
        return -1;
    return utime(file, values[0] ? &times : NULL);
}
#endif

static long set_attribute(const Syscall *call, const char *file, const uint64_t *values)
{
    AUTO_FREE char *name = caller_text(call, values[0]);
    if (name && values[2] > XATTR_SIZE_MAX)
        errno = E2BIG;
    AUTO_FREE char *value = name && values[2] <= XATTR_SIZE_MAX ? xmalloc(values[2] + 1) : NULL;
    if (!value || !caller_read(call, values[1], value, values[2]))
        return -1;
    return setxattr(file, name, value, values[2], (int)values[3]);
}

static long remove_attribute(const Syscall *call, const char *file, const uint64_t *values)
{
    AUTO_FREE char *name = caller_text(call, values[0]);
    return name ? removexattr(file, name) : -1;
}

typedef enum { BY_PATH, BY_LINK, BY_DESCRIPTOR, BY_DIRECTORY } Naming;

typedef struct {
    int number;
    Naming naming;
    Change *change;
    int flags_at; /* the index of the AT_ flags among the arguments; 0 if there are none */
} Shape;

static const Shape shapes[] = {
#ifdef SYS_utime
    {SYS_chmod, BY_PATH, set_mode, 0},
    {SYS_chown, BY_PATH, set_owner, 0},
    {SYS_lchown, BY_LINK, set_owner, 0},
    {SYS_utime, BY_PATH, set_seconds, 0},
    {SYS_utimes, BY_PATH, set_microseconds, 0},
    {SYS_futimesat, BY_DIRECTORY, set_microseconds, 0},
#endif
    {SYS_fchmod, BY_DESCRIPTOR, set_mode, 0},
    {SYS_fchmodat, BY_DIRECTORY, set_mode, 0},
    {SYS_fchown, BY_DESCRIPTOR, set_owner, 0},
    {SYS_fchownat, BY_DIRECTORY, set_owner, 4},
    {SYS_utimensat, BY_DIRECTORY, set_times, 3},
    {SYS_truncate, BY_PATH, set_size, 0},
    {SYS_setxattr, BY_PATH, set_attribute, 0},
    {SYS_lsetxattr, BY_LINK, set_attribute, 0},
    {SYS_fsetxattr, BY_DESCRIPTOR, set_attribute, 0},
    {SYS_removexattr, BY_PATH, remove_attribute, 0},
    {SYS_lremovexattr, BY_LINK, remove_attribute, 0},
    {SYS_fremovexattr, BY_DESCRIPTOR, remove_attribute, 0},
};

/* Opens the file that the call is about. Sets `is_open` if the caller named it by a descriptor alone. */
static int open_subject(const Syscall *call, const Shape *shape, bool *is_open)
{
    const bool relative = shape->naming == BY_DIRECTORY;
    const int dir = relative ? (int)call->arguments[0] : AT_FDCWD;
    const int flags = shape->flags_at ? (int)call->arguments[shape->flags_at] : 0;
    if ((*is_open = shape->naming == BY_DESCRIPTOR || (relative && !call->arguments[1])))
        return caller_descriptor(call, call->arguments[0]);
    AUTO_FREE char *path = caller_text(call, call->arguments[relative]);
    if (!path)
        return -1;
    if (!*path && flags & AT_EMPTY_PATH)
        return dir == AT_FDCWD ? caller_open(call, dir, ".", true) : caller_descriptor(call, (uint64_t)dir);
    return caller_open(call, dir, path, shape->naming != BY_LINK && !(flags & AT_SYMLINK_NOFOLLOW));
}

/* An unlinked file, a pipe or a socket has no path to compare with the grants. Its holder may change it. */
static bool is_nameless(int fd)
{
    AUTO_FREE char *path = fd_path(fd);
    struct stat info;
    return !(fcntl(fd, F_GETFL) & O_PATH) && path && fstat(fd, &info) == 0 && (*path != '/' || !info.st_nlink);
}

long supervise_metadata(const Syscall *call)
{
    const Shape *shape = shapes;
    while (shape < shapes + COUNT(shapes) && shape->number != call->number)
        shape++;
    if (shape == shapes + COUNT(shapes))
        return -ENOSYS;
    bool is_open;
    AUTO_CLOSE const int fd = open_subject(call, shape, &is_open);
    if (fd < 0)
        return -errno;
    if (!(rights_to(call, fd) & MAY_SET_METADATA) && !(is_open && is_nameless(fd)))
        return -EACCES;
    AUTO_FREE char *file = fd_link(fd);
    return or_errno(shape->change(call, file, call->arguments + 1 + (shape->naming == BY_DIRECTORY)));
}

long supervise_open_terminal(const Syscall *call)
{
    const int flags = (int)call->arguments[2];
    AUTO_CLOSE const int master = caller_descriptor(call, call->arguments[0]);
    AUTO_CLOSE const int peer = master < 0 ? -1 : ioctl(master, TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC);
    return or_errno(peer < 0 ? -1 : notify_give(call->listener, call->id, peer, flags));
}
