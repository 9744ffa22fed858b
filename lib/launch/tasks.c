/*
 * A job's tasks join its jail by themselves. Once the jail is ready, we send the job's keeper one frame with what they
 * need. The keeper then gives its end of the socket to each task's `enter`, whose news we take like that of the first.
 */
#include "launch/steps.h"

enum { FRAME_MS = 10000 };

static bool is_closed;

void tasks_offer(const Launch *launch)
{
    AUTO_BUF Buf offer = {0};
    if (!launch->spec->tasks_fd)
        return;
    jail_put_joining(launch, &offer);
    if (!frame_send(launch->spec->tasks_fd, &offer, NULL, 0, now_ms() + FRAME_MS))
        die_errno("cannot offer the jail to the job's tasks");
}

struct pollfd tasks_watch(const Launch *launch)
{
    return (struct pollfd){launch->spec->tasks_fd && !is_closed ? launch->spec->tasks_fd : -1, POLLIN, 0};
}

bool tasks_have_news(const Launch *launch)
{
    const int socket = tasks_watch(launch).fd;
    return socket >= 0 && wait_ready(socket, POLLIN, 0);
}

bool tasks_news(const Launch *launch, JailReceived *news)
{
    if (!tasks_have_news(launch))
        return false;
    is_closed = !jail_receive(launch->spec->tasks_fd, news, now_ms() + FRAME_MS);
    return !is_closed;
}
