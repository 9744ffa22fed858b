#include "supervisor.h"

#include <linux/audit.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/system.h"
#include "base/thread.h"
#include "enter.h"

/* A supervised call such as connect may block its thread, so a new thread starts when the last idle one gets work. */
enum { WORKERS_MAX = 256 };

static const struct {
    int number;
    long (*handle)(const Syscall *call);
} handlers[] = {
    {SYS_connect, supervise_connect},
    {SYS_listen, supervise_listen},
    {SYS_sendto, supervise_sendto},
    {SYS_sendmsg, supervise_sendmsg},
    {SYS_sendmmsg, supervise_sendmmsg},
    {SYS_ioctl, supervise_open_terminal},
    {SYS_kill, supervise_kill},
    {SYS_tkill, supervise_process_call},
    {SYS_tgkill, supervise_process_call},
    {SYS_rt_sigqueueinfo, supervise_process_call},
    {SYS_rt_tgsigqueueinfo, supervise_process_call},
    {SYS_prlimit64, supervise_process_call},
    {SYS_sched_setaffinity, supervise_process_call},
    {SYS_sched_setparam, supervise_process_call},
    {SYS_sched_setscheduler, supervise_process_call},
    {SYS_sched_setattr, supervise_process_call},
    {SYS_setpriority, supervise_priority},
    {SYS_ioprio_set, supervise_priority},
    {SYS_fcntl, supervise_set_owner},
    {SYS_execve, supervise_exec},
    {SYS_execveat, supervise_exec},
};

static struct {
    const JailSpec *spec;
    int listener;
    atomic_int workers, idle;
    atomic_bool has_nested;
} supervisor;

long or_errno(long result)
{
    return result < 0 ? -errno : result;
}

/* 32-bit calls arrive if the filter only watches. They have other numbers. */
static bool makes_namespace(const Syscall *call)
{
    enum { CLONE_32 = 120, UNSHARE_X86 = 310, UNSHARE_ARM = 337 };
    if (call->is_32_bit)
        return call->number == CLONE_32 || call->number == UNSHARE_X86 || call->number == UNSHARE_ARM;
    return call->number == SYS_clone || call->number == SYS_unshare;
}

/* The launcher must know before any call goes ahead, so the flag is set only once the message is sent. */
static long announce_nesting(void)
{
    if (!supervisor.has_nested && !jail_send(JAIL_CONTROL_FD, JAIL_NESTING, 0, NULL, NULL, 0))
        return -EIO;
    supervisor.has_nested = true;
    return GO_AHEAD;
}

static long handle(const Syscall *call)
{
    if (makes_namespace(call))
        return announce_nesting();
    const bool is_logged =
        call->spec->needs & NEED_EXEC && (call->number == SYS_execve || call->number == SYS_execveat);
    if (call->spec->needs & NEED_LEARN && (call->is_32_bit || (note_lookups(call) && !is_logged)))
        return GO_AHEAD;
    for (size_t i = 0; i < COUNT(handlers); i++)
        if (handlers[i].number == call->number)
            return handlers[i].handle(call);
    return supervise_metadata(call);
}

/* The result of replying is ignored, because a reply fails only if the caller no longer exists. */
static void answer(const Notification *note)
{
    Syscall call = {.spec = supervisor.spec,
                    .listener = supervisor.listener,
                    .id = note->id,
                    .thread = (pid_t)note->thread,
                    .number = note->call.nr,
                    .is_32_bit = !(note->call.arch & __AUDIT_ARCH_64BIT)};
    memcpy(call.arguments, note->call.args, sizeof call.arguments);
    const long result = handle(&call);
    (void)(result == GO_AHEAD ? notify_go_ahead(supervisor.listener, note->id)
                              : notify_answer(supervisor.listener, note->id, result));
}

static bool add_worker(void);

/*
 * ENOENT usually means that one caller has died. Newer kernels also return it, without blocking, once the jail's last
 * process has exited. The listener then reports a hang-up, and the thread stops instead of spinning.
 */
static void *work(void *unused)
{
    for (Notification note;;) {
        if (!notify_receive(supervisor.listener, &note)) {
            if (errno == EINTR || (errno == ENOENT && !wait_ready(supervisor.listener, 0, 0)))
                continue;
            return unused;
        }
        if (--supervisor.idle == 0 && supervisor.workers < WORKERS_MAX)
            (void)add_worker();
        answer(&note);
        supervisor.idle++;
    }
}

static bool add_worker(void)
{
    supervisor.idle++;
    const bool started = thread_start(NULL, work, NULL);
    supervisor.workers += started;
    supervisor.idle -= !started;
    return started;
}

bool supervisor_start(const JailSpec *spec, int listener)
{
    supervisor.spec = spec;
    supervisor.listener = listener;
    if (spec->needs & NEED_LEARN)
        notify_hurry(listener);
    return add_worker();
}
