#include "supervisor.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/system.h"
#include "base/thread.h"
#include "enter.h"

/* A call may block, as connect does, so one thread is always kept free. */
enum { WORKERS_MAX = 256 };

static const struct {
    int number;
    long (*handle)(const Held *call);
} handlers[] = {
    {SYS_connect, broker_connect},
    {SYS_listen, broker_listen},
    {SYS_sendto, broker_sendto},
    {SYS_sendmsg, broker_sendmsg},
    {SYS_sendmmsg, broker_sendmmsg},
    {SYS_ioctl, broker_open_terminal},
    {SYS_kill, broker_kill},
    {SYS_tkill, broker_process_call},
    {SYS_tgkill, broker_process_call},
    {SYS_rt_sigqueueinfo, broker_process_call},
    {SYS_rt_tgsigqueueinfo, broker_process_call},
    {SYS_prlimit64, broker_process_call},
    {SYS_sched_setaffinity, broker_process_call},
    {SYS_sched_setparam, broker_process_call},
    {SYS_sched_setscheduler, broker_process_call},
    {SYS_sched_setattr, broker_process_call},
    {SYS_setpriority, broker_priority},
    {SYS_ioprio_set, broker_priority},
    {SYS_fcntl, broker_set_owner},
    {SYS_execve, broker_note_program},
    {SYS_execveat, broker_note_program},
};

static struct {
    const JailSpec *spec;
    int listener;
    atomic_int workers, idle;
} broker;

long or_errno(long result)
{
    return result < 0 ? -errno : result;
}

static long handle(const Held *call)
{
    for (size_t i = 0; i < COUNT(handlers); i++)
        if (handlers[i].number == call->number)
            return handlers[i].handle(call);
    return broker_metadata(call);
}

/* An answer fails only if the caller has gone. */
static void answer(const Notification *note)
{
    Held call = {broker.spec, broker.listener, note->id, (pid_t)note->thread, note->call.nr, {0}};
    memcpy(call.arguments, note->call.args, sizeof call.arguments);
    const long result = handle(&call);
    (void)(result == GO_AHEAD ? notify_go_ahead(broker.listener, note->id)
                              : notify_answer(broker.listener, note->id, result));
}

static bool add_worker(void);

/* Newer kernels give ENOENT at once when the last process has gone, just before we end. */
static void *work(void *unused)
{
    for (Notification note;;) {
        if (!notify_receive(broker.listener, &note)) {
            if (errno == EINTR || (errno == ENOENT && !wait_ready(broker.listener, 0, 0)))
                continue;
            return unused;
        }
        if (--broker.idle == 0 && broker.workers < WORKERS_MAX)
            (void)add_worker();
        answer(&note);
        broker.idle++;
    }
}

static bool add_worker(void)
{
    broker.idle++;
    const bool started = thread_start(NULL, work, NULL);
    broker.workers += started;
    broker.idle -= !started;
    return started;
}

bool broker_start(const JailSpec *spec, int listener)
{
    broker.spec = spec;
    broker.listener = listener;
    return add_worker();
}
