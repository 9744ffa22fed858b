/*
 * Tries what the syscall supervisor in `enter` needs: copying a child's descriptor, receiving its seccomp notification,
 * and installing a descriptor in it.
 */
#include <errno.h>
#include <linux/filter.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "probe.h"
#include "seccomp/notify.h"

enum { ACTION_NOTIFY = 0x7fc00000, ANSWER_MS = 1000 };

static _Noreturn void be_caller(int parent)
{
    const struct sock_filter program[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_listen, 0, 1),
        BPF_STMT(BPF_RET, ACTION_NOTIFY),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    const int listener = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1 : filter_load(program, sizeof program, true);
    const int outcome = listener < 0 ? -errno : listener;
    _exit(write_all(parent, &outcome, sizeof outcome) && listen(-1, 0) == 0);
}

static bool act_as_supervisor(pid_t caller, int channel, Error *error)
{
    int number = -EIO;
    Notification note;
    if (read(channel, &number, sizeof number) != sizeof number || number < 0)
        return fail(error, "seccomp notifications: %s", strerror(-number));
    AUTO_CLOSE const int listener = copy_descriptor_of(caller, number);
    if (listener < 0)
        return fail(error, "pidfd_getfd: %s", strerror(errno));
    if (!wait_ready(listener, POLLIN, now_ms() + ANSWER_MS) || !notify_receive(listener, &note) ||
        notify_give(listener, note.id, channel, 0) < 0)
        return fail(error, "answering a notification: %s", strerror(errno));
    return true;
}

bool try_supervisor(Error *error)
{
    int ends[2];
    const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        return fail(error, "cannot fork: %s", strerror(errno));
    if (pid == 0)
        be_caller(ends[1]);
    close(ends[1]);
    const bool works = act_as_supervisor(pid, ends[0], error);
    close(ends[0]);
    if (kill(pid, SIGKILL) == 0)
        wait_for(pid);
    return works;
}
