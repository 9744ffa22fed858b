/*
 * Verifies from inside the jail that the back end built what was planned. Then applies the restrictions that a process
 * can only apply to itself: no_new_privs, Landlock, resource limits and seccomp.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "enter.h"
#include "kernel/landlock.h"
#include "seccomp/notify.h"

#define NOT_CONFINED "the back end did not confine the command as planned, so it was not run: "

static void check_namespaces(const JailSpec *spec)
{
    bool has_pids = spec->pids == PIDS_AS_INIT ? getpid() == 1 : spec->pids == PIDS_SHARED && spec->handled;
    FOR_EACH (outer, &spec->outer_namespaces)
        has_pids |= (spec->pids == PIDS_BELOW_INIT || spec->pids == PIDS_JOINED) && starts_with(*outer, "pid:");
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
    /* A path that we have no permission to open cannot be checked, but the command cannot open it either. */
    if (fd < 0 && (errno == EACCES || (errno == ENOENT && !check->same)))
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
    /* With the Landlock back end no program runs before `enter`, so root still holds its capabilities here. */
    if (spec->pids == PIDS_SHARED && syscall(SYS_capset, &header, held) < 0)
        die_errno("cannot drop capabilities");
    if (syscall(SYS_capget, &header, held) < 0 || held[0].permitted || held[1].permitted)
        die(NOT_CONFINED "it holds capabilities");
    FOR_EACH (check, &spec->checks)
        check_mount(check);
}

/*
 * Limits our own signals to the jail, so that kill(-1) reaches every process in it and none outside. MAY_REFER is
 * granted on / because a Landlock layer that does not mention it forbids renames between directories.
 */
static void scope_own_signals(void)
{
    AUTO_CLOSE const int ruleset = landlock_ruleset(MAY_REFER, SCOPE_SIGNALS), root = open("/", O_PATH | O_CLOEXEC);
    if (ruleset < 0 || !landlock_allow(ruleset, root, MAY_REFER) || !landlock_restrict(ruleset) ||
        kill(getppid(), 0) == 0)
        die(NOT_CONFINED "its signals reach the host");
}

void give_up_privileges(const JailSpec *spec)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        die_errno("cannot give up setuid programs");
    if (spec->pids != PIDS_AS_INIT && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        die_errno("cannot adopt the jail's orphans");
    if (spec->pids == PIDS_SHARED && spec->scopes & SCOPE_SIGNALS)
        scope_own_signals();
}

static void limit_processes(rlim_t most)
{
    struct rlimit processes;
    if (getrlimit(RLIMIT_NPROC, &processes) < 0)
        die_errno("cannot read the process limit");
    processes.rlim_max = MIN(processes.rlim_max, most);
    processes.rlim_cur = MIN(processes.rlim_cur, processes.rlim_max);
    if (setrlimit(RLIMIT_NPROC, &processes) < 0)
        die_errno("cannot limit the number of processes");
}

/*
 * The filter that notifies the supervisor is loaded first, because a later filter may forbid loading it. The supervisor
 * is not running yet, so nothing in this function may make a call that it would have to answer.
 */
static int load_filters(const JailSpec *spec)
{
    Reader in = reader_of(spec->filters.data, spec->filters.size);
    int listener = -1;
    do {
        const Reader program = get_bytes(&in);
        const bool listens = spec->needs & NEED_SUPERVISOR && listener < 0;
        const int result = filter_load(program.next, program.left, listens);
        if (result < 0)
            die_errno("cannot load the seccomp filter");
        listener = listens ? result : listener;
    } while (in.left);
    return listener;
}

int confine_command(const JailSpec *spec, int ruleset)
{
    if (ruleset >= 0 && !landlock_restrict(ruleset))
        die_errno("cannot apply the Landlock rules");
    if (spec->max_processes)
        limit_processes(spec->max_processes);
    return load_filters(spec);
}
