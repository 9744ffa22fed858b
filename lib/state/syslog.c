#include "state/syslog.h"

#include <errno.h>
#include <sys/socket.h>
#include <syslog.h>
#include <unistd.h>

#include "base/system.h"
#include "base/wire.h"

enum { SPLIT_SEARCH = 64 };

char *syslog_label(const char *user, const char *run, const JobRun *job)
{
    AUTO_FREE char *id = job ? job_run_label(job) : NULL;
    Buf label = {0};
    buf_format(&label, "user=%s run=%s", user, run);
    if (job)
        buf_format(&label, " job=%s", id);
    if (job && job->session)
        buf_format(&label, " parent=%s", job->session);
    return buf_take(&label);
}

/* The journal takes half a character for binary data, and drops a final space. */
static size_t part_size(const char *text, size_t size)
{
    if (size <= SYSLOG_PART_MAX)
        return size;
    size = SYSLOG_PART_MAX;
    while (size > SYSLOG_PART_MAX - SPLIT_SEARCH && ((text[size] & 0xc0) == 0x80 || text[size - 1] == ' '))
        size--;
    return size;
}

static bool send_message(int *socket, const char *message)
{
    if (send(*socket, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0)
        return true;
    const int again = errno == EAGAIN ? -1 : unix_datagram(_PATH_LOG, false);
    if (again < 0)
        return false;
    close(*socket);
    *socket = again;
    return send(*socket, message, strlen(message), MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

bool syslog_send(int *socket, const char *label, const Buf *records, size_t *sent)
{
    for (const char *next, *end; (end = strchr(next = records->data + *sent, '\n'));) {
        const size_t size = part_size(next, (size_t)(end - next));
        AUTO_FREE char *message = format("<%d>" SYSLOG_TAG "[%d]: %s %s%.*s", LOG_AUTHPRIV | LOG_INFO, getpid(), label,
                                         *sent && next[-1] != '\n' ? SYSLOG_CONTINUED : "", (int)size, next);
        if (!send_message(socket, message))
            return false;
        *sent += size + (next + size == end);
    }
    return true;
}

void syslog_send_once(const char *label, const Buf *records)
{
    const int64_t deadline = now_ms() + SYSLOG_WAIT_MS;
    AUTO_CLOSE int socket = unix_datagram(_PATH_LOG, false);
    size_t sent = 0;
    while (socket >= 0 && !syslog_send(&socket, label, records, &sent) && errno == EAGAIN && now_ms() < deadline)
        (void)wait_ready(socket, POLLOUT, deadline);
}
