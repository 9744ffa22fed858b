/* Checks from inside what the back end built, then adds what only a process can do to itself. */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "enter.h"
#include "host/landlock.h"

#define NOT_CONFINED "the back end did not confine the command as planned, so it was not run: "

static void check_namespaces(const JailSpec *spec)
{
    bool has_pids = spec->pids == PIDS_AS_INIT && getpid() == 1;
    FOR_EACH (outer, &spec->outer_namespaces)
        has_pids |= spec->pids == PIDS_BELOW_INIT && starts_with(*outer, "pid:");
    if (!has_pids)
        die(NOT_CONFINED "it has no PID namespace of its own");
    FOR_EACH (outer, &spec->outer_namespaces) {
        AUTO_FREE char *link = format("/proc/self/ns/%.*s", (int)strcspn(*outer, ":"), *outer);
        AUTO_FREE char *inner = read_link(AT_FDCWD, link);
        if (!inner || equal(inner, *outer))
            die(NOT_CONFINED "it shares the host's %s", link);
    }
}

static void check_mount(const MountCheck *check)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, check->path, O_PATH, 0);
    struct stat info;
    struct statvfs mount;
    /* What the user cannot reach was mounted by name all the same, and the command cannot reach it either. */
    if (fd < 0 && errno == EACCES)
        return;
    if (fd < 0 || fstat(fd, &info) < 0)
        die_errno(NOT_CONFINED "%s", check->path);
    if (S_ISLNK(info.st_mode) || (info.st_dev == check->device && info.st_ino == check->inode) != check->same)
        die(NOT_CONFINED "%s changed during the launch", check->path);
    if (check->read_only && (fstatvfs(fd, &mount) < 0 || !(mount.f_flag & ST_RDONLY)))
        die(NOT_CONFINED "%s is not read-only", check->path);
}

void check_confinement(const JailSpec *spec)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[2] = {{0}};
    check_namespaces(spec);
    if (syscall(SYS_capget, &header, held) < 0 || held[0].permitted || held[1].permitted)
        die(NOT_CONFINED "it holds capabilities");
    FOR_EACH (check, &spec->checks)
        check_mount(check);
}

static void load_filters(const Buf *filters)
{
    Reader in = reader_of(filters->data, filters->size);
    do {
        const Reader bytes = get_bytes(&in);
        AUTO_FREE struct sock_filter *code = xmalloc(bytes.left);
        memcpy(code, bytes.next, bytes.left);
        const struct sock_fprog program = {(unsigned short)(bytes.left / sizeof *code), code};
        /* Without SPEC_ALLOW, kernels before 5.16 turn on a slow mitigation that does nothing for the host. */
        if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 1UL << 2, &program) < 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
            die_errno("cannot load the seccomp filter");
    } while (in.left);
}

void finish_confinement(const JailSpec *spec)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        die_errno("cannot give up setuid programs");
    if (landlock_abi() >= LANDLOCK_ABI_SCOPES && !landlock_scope_self())
        die_errno("cannot keep signals and abstract sockets inside the jail");
    struct rlimit processes;
    if (spec->max_processes) {
        if (getrlimit(RLIMIT_NPROC, &processes) < 0)
            die_errno("cannot read the process limit");
        processes.rlim_max = processes.rlim_max < spec->max_processes ? processes.rlim_max : spec->max_processes;
        processes.rlim_cur = processes.rlim_cur < processes.rlim_max ? processes.rlim_cur : processes.rlim_max;
        if (setrlimit(RLIMIT_NPROC, &processes) < 0)
            die_errno("cannot limit the number of processes");
    }
    load_filters(&spec->filters);
}
