/* A thread for each pipe that stands in for a descriptor of the caller's. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/thread.h"
#include "launch/outbox.h"
#include "launch/steps.h"

enum { EXACT_BYTES = 1024 * 1024, PIPE_BYTES = 256 * 1024 };

typedef struct {
    pthread_t thread;
    int from, to, number;
    int problem;
} Relay;

static LIST(Relay *) relays;

/* False once the jail has closed its end. */
static bool await(const Relay *relay, bool for_data)
{
    struct pollfd ends[] = {{relay->to, for_data ? 0 : POLLOUT, 0}, {relay->from, POLLIN, 0}};
    return TEMP_FAILURE_RETRY(poll(ends, 1 + for_data, -1)) > 0 && !(ends[0].revents & POLLERR);
}

static bool discard(int fd, size_t size)
{
    AUTO_FREE char *bytes = xmalloc(size);
    int waiting = 0;
    return !size || (ioctl(fd, FIONREAD, &waiting) == 0 && waiting > 0 && read(fd, bytes, size) > 0);
}

/*
 * Shows the jail a page at a time and takes from the caller's pipe only what the jail has read, so that the rest is
 * still there for the next command, as in `while read`. True if the relay should go on in bulk.
 */
static bool pass_exactly(const Relay *relay)
{
    for (size_t total = 0; total < EXACT_BYTES;) {
        const ssize_t shown = await(relay, true) ? tee(relay->from, relay->to, PIPE_BYTES, SPLICE_F_NONBLOCK) : 0;
        if (shown < 0 && errno == EAGAIN)
            continue;
        if (shown <= 0)
            return shown < 0 && errno == EINVAL;
        const bool open = await(relay, false);
        int unread = 0;
        if (ioctl(relay->to, FIONREAD, &unread) < 0 || unread > shown)
            return false;
        if (!discard(relay->from, (size_t)(open ? shown : shown - unread)) || !open)
            return false;
        total += unread ? EXACT_BYTES : (size_t)shown;
    }
    return true;
}

static void *run_input(void *argument)
{
    const Relay *relay = argument;
    if (pass_exactly(relay)) {
        (void)fcntl(relay->to, F_SETPIPE_SZ, PIPE_BYTES);
        AUTO_FREE char *chunk = xmalloc(PIPE_BYTES);
        for (ssize_t got = 0;
             await(relay, true) && ((got = read(relay->from, chunk, PIPE_BYTES)) > 0 || (got && errno == EAGAIN));)
            if (got > 0 && !write_all(relay->to, chunk, (size_t)got))
                break;
    }
    close(relay->to);
    close(relay->from);
    return NULL;
}

static void *run_output(void *argument)
{
    Relay *relay = argument;
    relay->problem = copy_bytes(relay->from, relay->to) ? 0 : errno;
    close(relay->from);
    if (close(relay->to) < 0 && !relay->problem)
        relay->problem = errno;
    return NULL;
}

static void start(Relay what, void *(*run)(void *))
{
    Relay *relay = xmalloc(sizeof *relay);
    *relay = what;
    if (!thread_start(&relay->thread, run, relay))
        die_errno("cannot start a thread; check ulimit -u");
    PUSH(&relays, relay);
}

void relay_input(int from, int to)
{
    start((Relay){.from = from, .to = to}, run_input);
}

void relay_output(int from, int to, int number)
{
    start((Relay){.from = from, .to = to, .number = number}, run_output);
}

bool relays_finish(void)
{
    bool whole = true;
    outbox_close();
    FOR_EACH (item, &relays) {
        const int problem = pthread_join((*item)->thread, NULL) ? EINVAL : (*item)->problem;
        if (problem && problem != EPIPE) {
            warn("output on descriptor %d was lost: %s", (*item)->number, strerror(problem));
            whole = false;
        }
    }
    return whole;
}
