/*
 * System calls that act on another process are allowed only within the jail. The target's id is passed in a register,
 * which the caller cannot change after the check, so the kernel can run the original call.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/descendants.h"
#include "base/files.h"
#include "supervisor.h"

enum { IO_PRIORITY_OF_PROCESS = 1 };

static long allow_if_inside(const Syscall *call, pid_t pid)
{
    if (pid == 0 || pid == call->thread || is_descendant(pid))
        return GO_AHEAD;
    return kill(pid, 0) < 0 && errno == ESRCH ? -ESRCH : -EPERM;
}

long supervise_process_call(const Syscall *call)
{
    const pid_t pid = (pid_t)call->arguments[0];
    return pid < 0 ? -EINVAL : allow_if_inside(call, pid);
}

/* A process group may include the user's shell outside, so only its members in the jail are signalled, one by one. */
long supervise_kill(const Syscall *call)
{
    const pid_t target = (pid_t)call->arguments[0];
    if (target > 0)
        return allow_if_inside(call, target);
    const pid_t group = target ? -(target == INT_MIN ? -1 : target) : getpgid(call->thread);
    const pid_t sender = process_of(call->thread);
    const Pids jail = descendants(NULL);
    long result = -ESRCH;
    FOR_EACH (pid, &jail)
        if ((target == -1 ? *pid != sender : getpgid(*pid) == group) && kill(*pid, (int)call->arguments[1]) == 0)
            result = 0;
    free(jail.items);
    return result;
}

long supervise_priority(const Syscall *call)
{
    const int of_process = call->number == SYS_setpriority ? PRIO_PROCESS : IO_PRIORITY_OF_PROCESS;
    const pid_t pid = (pid_t)call->arguments[1];
    return (int)call->arguments[0] == of_process && pid >= 0 ? allow_if_inside(call, pid) : -EPERM;
}

/* F_SETOWN chooses who gets SIGIO, and so could be used to signal a process outside the jail. */
long supervise_set_owner(const Syscall *call)
{
    const pid_t pid = (pid_t)call->arguments[2];
    return pid < 0 ? -EPERM : allow_if_inside(call, pid);
}

/*
 * Logs a program for AUDIT_EXEC. A search of PATH tries many names, so only files that exist are logged. Arguments are
 * never logged, because they may contain secrets. The first call in a joined jail is our own, and cannot be read.
 */
long supervise_exec(const Syscall *call)
{
    static atomic_flag has_started;
    if (call->spec->pids == PIDS_JOINED && !atomic_flag_test_and_set(&has_started))
        return GO_AHEAD;
    const bool relative = call->number == SYS_execveat;
    AUTO_FREE char *name = caller_text(call, call->arguments[relative]);
    AUTO_CLOSE const int file = !name ? -1
                                : !*name
                                    ? caller_descriptor(call, call->arguments[0])
                                    : caller_open(call, relative ? (int)call->arguments[0] : AT_FDCWD, name, false);
    AUTO_FREE char *path = file >= 0 ? fd_path(file) : name ? NULL : xstrdup("(unreadable)");
    return path && !jail_send(JAIL_CONTROL_FD, JAIL_EXECUTED, 0, path, NULL, 0) ? -EIO : GO_AHEAD;
}
