/*
 * Copies a system call's arguments out of the caller. The caller could die and its process id be reused meanwhile, so
 * each function checks that the notification is still pending.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/files.h"
#include "base/path.h"
#include "supervisor.h"

static bool still_waits(const Syscall *call)
{
    return notify_is_pending(call->listener, call->id);
}

static struct iovec far_bytes(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size};
}

bool caller_read(const Syscall *call, uint64_t address, void *out, size_t size)
{
    const struct iovec here = {out, size}, there = far_bytes(address, size);
    errno = EFAULT;
    return !size || (process_vm_readv(call->thread, &here, 1, &there, 1, 0) == (ssize_t)size && still_waits(call));
}

bool caller_write(const Syscall *call, uint64_t address, const void *bytes, size_t size)
{
    const struct iovec here = {(void *)bytes, size}, there = far_bytes(address, size);
    return still_waits(call) && process_vm_writev(call->thread, &here, 1, &there, 1, 0) == (ssize_t)size;
}

/* Asking for PATH_MAX bytes is safe: process_vm_readv returns a short count at the first unmapped page. */
char *caller_text(const Syscall *call, uint64_t address)
{
    AUTO_FREE char *text = xmalloc(PATH_MAX);
    const struct iovec here = {text, PATH_MAX}, there = far_bytes(address, PATH_MAX);
    const ssize_t size = process_vm_readv(call->thread, &here, 1, &there, 1, 0);
    if (size < 0 || !still_waits(call))
        return NULL;
    errno = size == PATH_MAX ? ENAMETOOLONG : EFAULT;
    return memchr(text, 0, (size_t)size) ? take_pointer(&text) : NULL;
}

int caller_descriptor(const Syscall *call, uint64_t number)
{
    AUTO_CLOSE int fd = copy_descriptor_of(call->thread, (int)number);
    return fd >= 0 && still_waits(call) ? take_fd(&fd) : -1;
}

static char *through_proc(pid_t thread, int dir, const char *path)
{
    if (starts_with(path, "/proc/self/"))
        return format("/proc/%d/%s", thread, path + strlen("/proc/self/"));
    if (*path == '/')
        return format("/proc/%d/root%s", thread, path);
    return dir == AT_FDCWD ? format("/proc/%d/cwd/%s", thread, path) : format("/proc/%d/fd/%d/%s", thread, dir, path);
}

int caller_open(const Syscall *call, int dir, const char *path, bool follow)
{
    AUTO_FREE char *whole = through_proc(call->thread, dir, path);
    AUTO_CLOSE int fd = open(*path ? whole : "", O_PATH | O_CLOEXEC | (follow ? 0 : O_NOFOLLOW));
    return fd >= 0 && still_waits(call) ? take_fd(&fd) : -1;
}

/*
 * The path that the kernel reports may belong to another mount namespace, where it names a different file. So the path
 * is opened again here, and counts only if it leads to the same file.
 */
uint32_t rights_to(const Syscall *call, int fd)
{
    AUTO_FREE char *path = fd_path(fd);
    AUTO_CLOSE const int again = path && *path == '/' ? open_no_links(AT_FDCWD, path, O_PATH, 0) : -1;
    struct stat given, named;
    uint32_t rights = 0;
    if (again < 0 || fstat(fd, &given) < 0 || fstat(again, &named) < 0 || !same_file(&given, &named))
        return 0;
    FOR_EACH (grant, &call->spec->grants)
        if (path_within(path, grant->path))
            rights = grant->rights;
    return rights;
}
