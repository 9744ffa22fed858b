#include "seccomp/notify.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"

enum { PIDFD_OPEN = 434, PIDFD_GETFD = 438, PIDFD_FOR_THREAD = O_EXCL };
enum { SPEC_ALLOW = 1 << 2, NEW_LISTENER = 1 << 3, WAIT_KILLABLE = 1 << 5, GO_AHEAD = 1, SYNC_WAKE_UP = 1 };

typedef struct {
    uint64_t id;
    int64_t value;
    int32_t error;
    uint32_t flags;
} Answer;

typedef struct {
    uint64_t id;
    uint32_t flags, source, target, target_flags;
} Gift;

#define RECEIVE _IOWR('!', 0, Notification)
#define SEND _IOWR('!', 1, Answer)
#define IS_PENDING _IOR('!', 2, uint64_t) /* the original ioctl number, which all kernels accept */
#define GIVE _IOW('!', 3, Gift)
#define SET_FLAGS _IOW('!', 4, uint64_t)

/*
 * Without SPEC_ALLOW, kernels before 5.16 turn on a slow speculation mitigation that does not protect the host. Without
 * WAIT_KILLABLE (Linux 5.19), a signal can restart a call that the syscall supervisor has already performed.
 */
int filter_load(const void *program, size_t size, bool listens)
{
    AUTO_FREE struct sock_filter *code = memcpy(xmalloc(size), program, size);
    const struct sock_fprog filter = {(unsigned short)(size / sizeof *code), code};
    const unsigned long flags = SPEC_ALLOW | (listens ? NEW_LISTENER : 0);
    const long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | (listens ? WAIT_KILLABLE : 0), &filter);
    if (result >= 0)
        return (int)result;
    return listens ? (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter)
                   : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

void notify_hurry(int listener)
{
    (void)ioctl(listener, SET_FLAGS, (unsigned long)SYNC_WAKE_UP);
}

bool notify_receive(int listener, Notification *notification)
{
    *notification = (Notification){0};
    return ioctl(listener, RECEIVE, notification) == 0;
}

bool notify_is_pending(int listener, uint64_t id)
{
    return ioctl(listener, IS_PENDING, &id) == 0;
}

bool notify_answer(int listener, uint64_t id, long result)
{
    return ioctl(listener, SEND, &(Answer){id, result < 0 ? 0 : result, result < 0 ? (int32_t)result : 0, 0}) == 0;
}

bool notify_go_ahead(int listener, uint64_t id)
{
    return ioctl(listener, SEND, &(Answer){.id = id, .flags = GO_AHEAD}) == 0;
}

int notify_give(int listener, uint64_t id, int fd, int open_flags)
{
    return ioctl(listener, GIVE, &(Gift){.id = id, .source = (uint32_t)fd, .target_flags = open_flags & O_CLOEXEC});
}

pid_t process_of(pid_t thread)
{
    AUTO_FREE char *path = format("/proc/%d/status", thread);
    AUTO_FREE char *status = read_text(AT_FDCWD, path);
    const char *line = status ? strstr(status, "\nTgid:") : NULL;
    return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

int copy_descriptor_of(pid_t thread, int fd)
{
    AUTO_CLOSE int holder = (int)syscall(PIDFD_OPEN, thread, PIDFD_FOR_THREAD);
    if (holder < 0 && (holder = (int)syscall(PIDFD_OPEN, thread, 0)) < 0)
        holder = (int)syscall(PIDFD_OPEN, process_of(thread), 0);
    return holder < 0 ? -1 : (int)syscall(PIDFD_GETFD, holder, fd, 0);
}
