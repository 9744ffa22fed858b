/* Starts and stops the helper through which jobs reach the jail's JOB_PORTS. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "base/system.h"
#include "call.h"

enum { READY_MS = 10000 };

static int lifeline = -1;

static pid_t start(const Chaperon *chaperon, pid_t inside, int input)
{
    AUTO_STRINGS Strings argv = {0};
    strings_take(&argv, helper_path("job"));
    STRINGS_ADD(&argv, "gateway", chaperon->site.session);
    strings_take(&argv, format("%d", inside));
    FOR_EACH (entry, policy_list(chaperon->policy, KEY_JOB_PORTS))
        strings_add(&argv, entry->text);
    const int fds[] = {input, -1, STDERR_FILENO};
    return spawn(&(Spawn){.argv = argv.items, .env = chaperon->site.env.items, .fds = fds, .fd_count = COUNT(fds)});
}

/* The gateway finds the jail's network namespace through the caller, which stays alive until we answer it. */
bool gateway_start(const Chaperon *chaperon, int caller)
{
    struct ucred peer;
    int ends[2];
    if (lifeline >= 0 || chaperon->site.is_job || !policy_list(chaperon->policy, KEY_JOB_PORTS)->count ||
        getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    lifeline = ends[0];
    const pid_t pid = start(chaperon, peer.pid, ends[1]);
    close(ends[1]);
    if (!wait_ready(lifeline, POLLIN, now_ms() + READY_MS))
        warn("JOB_PORTS are not ready yet");
    return pid > 0;
}

void gateway_stop(void)
{
    if (lifeline >= 0)
        shutdown(lifeline, SHUT_RDWR);
}
