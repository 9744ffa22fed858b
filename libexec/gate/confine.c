/* The gate reads hostile bytes outside the jail, so it gives up all that relaying and the host's resolver can spare. */
#include <errno.h>
#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "gate.h"

/* Some exist on only one architecture. The rest fail with ENOSYS, on which libc falls back to older calls. */
#define ALLOWED_CALLS                                                                                                  \
    "accept4 access bind brk clock_getres clock_gettime clock_nanosleep close connect epoll_create1 epoll_ctl "        \
    "epoll_pwait epoll_wait eventfd2 exit exit_group faccessat faccessat2 fstat fstatfs futex getdents64 getegid "     \
    "geteuid getgid getpeername getpid getrandom getsockname getsockopt gettid gettimeofday getuid lseek lstat "       \
    "madvise mmap mprotect mremap munmap nanosleep newfstatat pipe2 poll ppoll pread64 pselect6 read readlink "        \
    "readlinkat readv recvfrom recvmmsg recvmsg restart_syscall rseq rt_sigaction rt_sigprocmask rt_sigreturn "        \
    "sched_getaffinity sched_yield select sendmmsg sendmsg sendto set_robust_list setsockopt shutdown splice stat "    \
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

static void check(int result)
{
    errno = -result;
    if (result < 0)
        die_errno("the gate cannot confine itself");
}

static void allow(scmp_filter_ctx filter, const char *name, const Condition *condition)
{
    const int call = seccomp_syscall_resolve_name(name);
    if (call < 0)
        return;
    if (condition)
        check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
                               SCMP_CMP(condition->argument, SCMP_CMP_MASKED_EQ, condition->mask, condition->value)));
    else
        check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0));
}

void confine(void)
{
    AUTO_STRINGS Strings names = split(ALLOWED_CALLS, " ");
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
    check(filter ? 0 : -ENOMEM);
    FOR_EACH (name, &names)
        allow(filter, *name, NULL);
    for (size_t i = 0; i < COUNT(conditional); i++)
        allow(filter, conditional[i].name, &conditional[i]);
    /* A core file would hold the site proxy's password. */
    check(prctl(PR_SET_DUMPABLE, 0) < 0 ? -errno : 0);
    check(seccomp_load(filter));
    seccomp_release(filter);
}
