#include "seccomp/needs_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "seccomp/needs.h"

enum { TO_SUPERVISOR = -1, ACTION_NOTIFY = 0x7fc00000, TYPE_MASK = 0xf, EVERY_NEED = -1, NEW_LISTENER = 1 << 3 };
enum { FCHMODAT2 = 452, SETXATTRAT = 463, REMOVEXATTRAT = 466, FILE_SETATTR = 469 };
enum { NEEDS_INSPECTION = NEED_SOCKETS | NEED_EXEC | NEED_METADATA };
#define ENABLE_VERITY 0x40806685

/* The kernel reads only the low half of an int, so that is all that may be compared for equality. */
#define IS(index, value)                                                                                               \
    {                                                                                                                  \
        index, SCMP_CMP_MASKED_EQ, UINT32_MAX, value                                                                   \
    }
#define BITS(index, mask, value)                                                                                       \
    {                                                                                                                  \
        index, SCMP_CMP_MASKED_EQ, mask, value                                                                         \
    }
#define ABOVE(index, value)                                                                                            \
    {                                                                                                                  \
        index, SCMP_CMP_GT, value, 0                                                                                   \
    }

static const struct {
    unsigned needs;
    const char *calls;
    int error; /* 0 makes the call succeed without doing anything */
    struct scmp_arg_cmp when;
} rules[] = {
    {EVERY_NEED, "io_uring_setup", EPERM, {0}},
    /* The kernel says the same while our listener is open. A jail that had killed it could answer in its place. */
    {NEED_SUPERVISOR, "seccomp", EBUSY, BITS(1, NEW_LISTENER, NEW_LISTENER)},
    {NEED_NO_INTERNET | NEED_PROXY, "socket", EAFNOSUPPORT, ABOVE(0, AF_NETLINK)},
    {NEED_NO_INTERNET | NEED_PROXY, "socketpair", EAFNOSUPPORT, ABOVE(0, AF_UNIX)},
    {NEED_NO_UNIX_SOCKETS, "socket", EACCES, IS(0, AF_UNIX)},
    {NEED_NO_UNIX_SOCKETS, "socketpair", EACCES, BITS(1, TYPE_MASK, SOCK_DGRAM)},
    {NEED_NO_UNIX_SOCKETS, "socketpair", EACCES, BITS(1, TYPE_MASK, SOCK_RAW)},
    {NEED_NO_IPC,
     "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink",
     ENOSYS,
     {0}},
    /* MPI and OpenMP abort if they cannot set their CPU affinity, so the call reports success and does nothing. */
    {NEED_KEEP_AFFINITY, "sched_setaffinity", 0, {0}},
    /* clone3 can start a child in another cgroup, and a filter cannot read its flags. libc falls back to clone. */
    {NEED_KEEP_CGROUP | NEED_NESTING, "clone3", ENOSYS, {0}},
    {NEED_NESTING, "clone unshare", TO_SUPERVISOR, BITS(0, CLONE_NEWUSER, CLONE_NEWUSER)},
    {NEED_SOCKETS, "connect sendmsg sendmmsg", TO_SUPERVISOR, {0}},
    {NEED_SOCKETS, "sendto", TO_SUPERVISOR, ABOVE(4, 0)},
    {NEED_EXEC | NEED_LEARN, "execve execveat", TO_SUPERVISOR, {0}},
    {NEED_PROXY, "listen", TO_SUPERVISOR, {0}},
    {NEED_METADATA,
     "chmod fchmod fchmodat chown lchown fchown fchownat utime utimes futimesat utimensat",
     TO_SUPERVISOR,
     {0}},
    {NEED_METADATA, "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", TO_SUPERVISOR, {0}},
    {NEED_METADATA, "ioctl", EPERM, IS(1, FS_IOC_SETFLAGS)},
    {NEED_METADATA, "ioctl", EPERM, IS(1, FS_IOC_SETVERSION)},
    {NEED_METADATA, "ioctl", EPERM, IS(1, FS_IOC_FSSETXATTR)},
    {NEED_METADATA, "ioctl", EPERM, IS(1, FS_IOC_SET_ENCRYPTION_POLICY)},
    {NEED_METADATA, "ioctl", EPERM, IS(1, ENABLE_VERITY)},
    /*
     * /dev/pts is not granted, as it holds the user's other terminals. So the syscall supervisor opens a new pty's
     * slave.
     */
    {NEED_METADATA, "ioctl", TO_SUPERVISOR, IS(1, TIOCGPTPEER)},
    {NEED_TRUNCATE, "truncate", TO_SUPERVISOR, {0}},
    {NEED_TRUNCATE, "openat2", ENOSYS, {0}},
    {NEED_TRUNCATE, "open", EACCES, BITS(1, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC)},
    {NEED_TRUNCATE, "open", EACCES, BITS(1, O_ACCMODE | O_TRUNC, O_ACCMODE | O_TRUNC)},
    {NEED_TRUNCATE, "openat", EACCES, BITS(2, O_ACCMODE | O_TRUNC, O_RDONLY | O_TRUNC)},
    {NEED_TRUNCATE, "openat", EACCES, BITS(2, O_ACCMODE | O_TRUNC, O_ACCMODE | O_TRUNC)},
    {NEED_SCHEDULING, "prlimit64 sched_setaffinity sched_setparam sched_setscheduler sched_setattr", TO_SUPERVISOR,
     ABOVE(0, 0)},
    {NEED_SCHEDULING, "setpriority ioprio_set", TO_SUPERVISOR, {0}},
    {NEED_SIGNALS, "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", TO_SUPERVISOR, {0}},
    {NEED_SIGNALS, "fcntl", TO_SUPERVISOR, IS(1, F_SETOWN)},
    {NEED_SIGNALS, "fcntl", EPERM, IS(1, F_SETOWN_EX)},
    {NEED_SIGNALS, "ioctl", EPERM, IS(1, FIOSETOWN)},
    {NEED_SIGNALS, "ioctl", EPERM, IS(1, SIOCSPGRP)},
    {NEED_SIGNALS, "pidfd_send_signal", ENOSYS, {0}},
};

typedef struct {
    scmp_filter_ctx filter;
    int problem;
} Builder;

static void add(Builder *builder, uint32_t action, int call, unsigned count, const struct scmp_arg_cmp *when)
{
    if (call >= 0 && !builder->problem)
        builder->problem = seccomp_rule_add_array(builder->filter, action, call, count, when);
}

static void watch(Builder *builder, const char *names, struct scmp_arg_cmp when)
{
    AUTO_STRINGS Strings calls = split(names, " ");
    FOR_EACH (call, &calls)
        add(builder, ACTION_NOTIFY, seccomp_syscall_resolve_name(*call), when.op ? 1 : 0, &when);
}

/* libseccomp lets a rule with no condition replace others, so these leave out what NEED_TRUNCATE refuses. */
static void watch_lookups(Builder *builder, unsigned needs)
{
    for (unsigned flags = 1; flags <= 2; flags++) {
        const char *call = flags == 1 ? "open" : "openat";
        watch(builder, call, (struct scmp_arg_cmp)BITS(flags, O_ACCMODE | O_TRUNC, O_RDONLY));
        watch(builder, call, (struct scmp_arg_cmp)BITS(flags, O_ACCMODE, O_WRONLY));
        watch(builder, call, (struct scmp_arg_cmp)BITS(flags, O_ACCMODE, O_RDWR));
    }
    watch(builder, needs & NEED_TRUNCATE ? NULL : "openat2", (struct scmp_arg_cmp){0});
    watch(builder, "newfstatat", (struct scmp_arg_cmp)BITS(3, AT_EMPTY_PATH, 0));
    watch(builder, "statx", (struct scmp_arg_cmp)BITS(2, AT_EMPTY_PATH, 0));
    watch(builder, "stat lstat access faccessat faccessat2 readlink readlinkat chdir", (struct scmp_arg_cmp){0});
    watch(builder, "creat mkdir mkdirat unlink unlinkat rename renameat renameat2", (struct scmp_arg_cmp){0});
}

/* These rules refuse nothing. The syscall supervisor could not inspect an undumpable process. */
static void add_watching(Builder *builder, unsigned needs)
{
    if (needs & NEEDS_INSPECTION)
        add(builder, SCMP_ACT_ERRNO(0), SCMP_SYS(prctl), 2,
            (struct scmp_arg_cmp[]){IS(0, PR_SET_DUMPABLE), {2, SCMP_CMP_NE, DUMPABLE_IN_EARNEST, 0}});
    if (needs & NEED_LEARN)
        watch_lookups(builder, needs);
}

static void refuse_socket(Builder *builder, int family, struct scmp_arg_cmp when)
{
    add(builder, SCMP_ACT_ERRNO(EAFNOSUPPORT), SCMP_SYS(socket), when.op ? 2 : 1,
        (struct scmp_arg_cmp[]){IS(0, family), when});
}

static void allow_only_tcp(Builder *builder, int family)
{
    for (int type = 0; type <= TYPE_MASK; type++)
        if (type != SOCK_STREAM)
            refuse_socket(builder, family, (struct scmp_arg_cmp)BITS(1, TYPE_MASK, type));
    for (int protocol = 1; protocol < IPPROTO_TCP; protocol++)
        refuse_socket(builder, family, (struct scmp_arg_cmp)IS(2, protocol));
    refuse_socket(builder, family, (struct scmp_arg_cmp)ABOVE(2, IPPROTO_TCP));
}

/* NETLINK_ROUTE stays allowed, because programs use it to list network interfaces. */
static void narrow_families(Builder *builder, bool with_tcp)
{
    for (int family = AF_INET; family < AF_NETLINK; family++) {
        if (with_tcp && (family == AF_INET || family == AF_INET6))
            allow_only_tcp(builder, family);
        else
            refuse_socket(builder, family, (struct scmp_arg_cmp){0});
    }
    refuse_socket(builder, AF_NETLINK, (struct scmp_arg_cmp)ABOVE(2, 0));
}

int needs_add_rules(scmp_filter_ctx filter, unsigned needs)
{
    static const int newer_metadata_calls[] = {FCHMODAT2, SETXATTRAT, REMOVEXATTRAT, FILE_SETATTR};
    const uint32_t to_supervisor = needs & NEED_SUPERVISOR ? ACTION_NOTIFY : SCMP_ACT_ERRNO(EPERM);
    Builder builder = {filter, 0};
    for (size_t i = 0; i < COUNT(rules); i++) {
        AUTO_STRINGS Strings calls = split(rules[i].needs & needs ? rules[i].calls : NULL, " ");
        FOR_EACH (call, &calls)
            add(&builder, rules[i].error == TO_SUPERVISOR ? to_supervisor : SCMP_ACT_ERRNO(rules[i].error),
                seccomp_syscall_resolve_name(*call), rules[i].when.op ? 1 : 0, &rules[i].when);
    }
    for (size_t i = 0; needs & NEED_METADATA && i < COUNT(newer_metadata_calls); i++)
        add(&builder, SCMP_ACT_ERRNO(ENOSYS), newer_metadata_calls[i], 0, NULL);
    add_watching(&builder, needs);
    if (needs & (NEED_NO_INTERNET | NEED_PROXY))
        narrow_families(&builder, needs & NEED_PROXY);
    return builder.problem;
}
