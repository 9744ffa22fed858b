#include "seccomp/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/text.h"

/*
 * What sockets, threads and the host's resolver need. Some of these exist on only one architecture. Every other call
 * fails with ENOSYS, which makes libc fall back to an older call, such as clone for clone3.
 */
#define ALLOWED_CALLS                                                                                                  \
    "accept4 access bind brk clock_getres clock_gettime clock_nanosleep close connect epoll_create1 epoll_ctl "        \
    "epoll_pwait epoll_wait eventfd2 exit exit_group faccessat faccessat2 fstat fstatfs futex getdents64 getegid "     \
    "geteuid getgid getpeername getpid getrandom getsockname getsockopt gettid gettimeofday getuid lseek lstat "       \
    "madvise mmap mprotect mremap munmap nanosleep newfstatat pipe2 poll ppoll pread64 pselect6 read readlink "        \
    "readlinkat readv recvfrom recvmmsg recvmsg restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn "        \
    "sched_getaffinity sched_yield select sendmmsg sendmsg sendto set_robust_list setsockopt shutdown stat "           \
    "sigaltstack statx sysinfo time uname write writev"

enum { WRITING = O_ACCMODE | O_CREAT | O_TRUNC };

typedef struct {
    const char *name;
    unsigned argument;
    uint32_t mask, value;
} Condition;

static const Condition conditional[] = {
    {"open", 1, WRITING, O_RDONLY},
    {"openat", 2, WRITING, O_RDONLY},
    {"clone", 0, CLONE_THREAD, CLONE_THREAD},
    {"socket", 0, UINT32_MAX, AF_INET},
    {"socket", 0, UINT32_MAX, AF_INET6},
    {"socket", 0, UINT32_MAX, AF_NETLINK}, /* for the host's addresses */
    {"socket", 0, UINT32_MAX, AF_UNIX},    /* for nscd, sssd and systemd-resolved */
    {"ioctl", 1, UINT32_MAX, SIOCINQ},
    {"ioctl", 1, UINT32_MAX, SIOCOUTQ},
    {"fcntl", 1, UINT32_MAX, F_GETFD},
    {"fcntl", 1, UINT32_MAX, F_SETFD},
    {"fcntl", 1, UINT32_MAX, F_GETFL},
    {"fcntl", 1, UINT32_MAX, F_SETFL},
    {"fcntl", 1, UINT32_MAX, F_DUPFD_CLOEXEC},
    {"fcntl", 1, UINT32_MAX, F_SETPIPE_SZ},
};

/* These return 0 or a negative errno, as libseccomp does. */
static int allow(scmp_filter_ctx filter, const char *name, const Condition *condition)
{
    const int call = seccomp_syscall_resolve_name(name);
    if (call < 0)
        return 0;
    if (!condition)
        return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0);
    return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                            SCMP_CMP(condition->argument, SCMP_CMP_MASKED_EQ, condition->mask, condition->value));
}

static int fill_and_load(scmp_filter_ctx filter, const char *extra_calls)
{
    AUTO_FREE char *all = format("%s %s", ALLOWED_CALLS, extra_calls);
    AUTO_STRINGS Strings names = split(all, " ");
    int result = 0;
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = allow(filter, names.items[i], NULL);
    for (size_t i = 0; result == 0 && i < COUNT(conditional); i++)
        result = allow(filter, conditional[i].name, &conditional[i]);
    return result == 0 ? seccomp_load(filter) : result;
}

void confine_network_helper(const char *helper, const char *extra_calls)
{
    /* A core file would contain API keys or the site proxy's password. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        die_errno("%s cannot confine itself", helper);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    errno = filter ? -fill_and_load(filter, extra_calls) : ENOMEM;
    if (errno)
        die_errno("%s cannot confine itself", helper);
    seccomp_release(filter);
}
