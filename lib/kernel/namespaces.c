#include "kernel/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/files.h"

enum { OPEN_TREE = 428, MOVE_MOUNT = 429, MOUNT_SETATTR = 442 };
enum { CLONE_TREE = 1, WHOLE_TREE = 0x8000, FROM_DESCRIPTOR = 0x04, TO_DESCRIPTOR = 0x40 };
enum { NO_SETUID = 2 };

static bool write_setting(const char *path, const char *text, Error *error)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return (fd >= 0 && write_all(fd, text, strlen(text))) || fail(error, "cannot write %s: %s", path, strerror(errno));
}

bool user_namespace_enter(int others, Error *error)
{
    const char *kind = others & CLONE_NEWNET ? "net" : "mnt";
    AUTO_FREE char *users = format("%u %u 1", geteuid(), geteuid());
    AUTO_FREE char *groups = format("%u %u 1", getegid(), getegid());
    AUTO_FREE char *used_up = format("user.max_%s_namespaces or user.max_user_namespaces is used up", kind);
    if (unshare(CLONE_NEWUSER | others) < 0)
        return fail(error, "cannot make a %s namespace: %s", others & CLONE_NEWNET ? "network" : "mount",
                    errno == ENOSPC ? used_up : strerror(errno));
    return write_setting("/proc/self/setgroups", "deny", error) && write_setting("/proc/self/uid_map", users, error) &&
           write_setting("/proc/self/gid_map", groups, error);
}

bool is_other_network(int network)
{
    struct stat theirs, ours;
    return fstat(network, &theirs) == 0 && stat("/proc/self/ns/net", &ours) == 0 && !same_file(&theirs, &ours);
}

static bool set_flags(int mount, unsigned reach, uint64_t flags)
{
    const uint64_t change[4] = {flags & ~(uint64_t)BIND_NO_LATER_MOUNTS, 0,
                                flags & BIND_NO_LATER_MOUNTS ? MS_PRIVATE : 0};
    return syscall(MOUNT_SETATTR, mount, "", AT_EMPTY_PATH | reach, change, sizeof change) == 0;
}

int mount_clone(int place, bool with_all_beneath)
{
    return (int)syscall(OPEN_TREE, place, "",
                        CLONE_TREE | AT_EMPTY_PATH | O_CLOEXEC | (with_all_beneath ? WHOLE_TREE : 0));
}

bool mount_attach(int tree, int target)
{
    return syscall(MOVE_MOUNT, tree, "", target, "", FROM_DESCRIPTOR | TO_DESCRIPTOR) == 0;
}

bool mount_bind(const char *source, int target, unsigned flags)
{
    const unsigned how = CLONE_TREE | WHOLE_TREE | O_CLOEXEC | (flags & BIND_LINK_ITSELF ? AT_SYMLINK_NOFOLLOW : 0);
    AUTO_CLOSE const int tree = (int)syscall(OPEN_TREE, AT_FDCWD, source, how);
    struct stat info;
    if (tree < 0 || (flags & BIND_LINK_ITSELF && fstat(tree, &info) < 0))
        return false;
    /* A nested bubblewrap remounts all that lacks these flags, and would fail at a symlink. Its target stays writable.
     */
    if (flags & BIND_LINK_ITSELF && S_ISLNK(info.st_mode))
        flags |= BIND_READ_ONLY | BIND_NO_DEVICES;
    return set_flags(tree, WHOLE_TREE, NO_SETUID | (flags & ~BIND_LINK_ITSELF)) && mount_attach(tree, target);
}

bool mount_make_read_only(int mount)
{
    return set_flags(mount, 0, BIND_READ_ONLY);
}
