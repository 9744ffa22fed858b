/* Moves a connection's bytes. */
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/system.h"
#include "fabric.h"
#include "net/listener.h"
#include "net/pump.h"

enum { JAIL, PEER, SIDES };
enum { FLUSH_MS = 2000, FLUSH_CHECK_MS = 2, MESSAGE_MAX = 8192, POLL_NS = 50000, REST_MAX = 4096 };

/* `pumps[i]` reads from `sockets[i]`. */
typedef struct {
    int sockets[SIDES];
    Pump pumps[SIDES];
    Buf unsent[SIDES];        /* read from that side, and due before anything that its pump moves */
    bool is_streaming[SIDES]; /* bytes from that side wait, so every event is a reason to try again */
    bool is_bulk;             /* the last bytes were too many for a message, so nobody is waiting for an answer */
    unsigned rest, next_rest; /* how many waits go without polling: now, and after the next poll in vain */
} Pair;

bool connect_within(int socket, Address address, uint16_t port, int time_ms)
{
    const SocketAddress to = socket_address(address, port);
    int problem = 0;
    if ((connect(socket, &to.any, socket_address_size(&to)) < 0 && errno != EINPROGRESS) ||
        !wait_ready(socket, POLLOUT, now_ms() + time_ms) ||
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem}) < 0)
        return false;
    errno = problem;
    return !problem;
}

bool receive_exactly(int socket, void *bytes, size_t size, int time_ms)
{
    const int64_t deadline = now_ms() + time_ms;
    for (size_t have = 0; have < size;) {
        const ssize_t got =
            wait_ready(socket, POLLIN, deadline) ? recv(socket, (char *)bytes + have, size - have, 0) : 0;
        if (got <= 0)
            return false;
        have += (size_t)got;
    }
    return true;
}

static bool set_reset_on_close(int socket, bool resets)
{
    return setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = resets}, sizeof(struct linger)) == 0;
}

/* Lets the other end see a failure as one, but only after the bytes that came before it. */
static void reset_on_close(int socket)
{
    const int64_t deadline = now_ms() + FLUSH_MS;
    struct pollfd state = {.fd = socket};
    for (int unsent; ioctl(socket, SIOCOUTQ, &unsent) == 0 && unsent && now_ms() < deadline;)
        if (poll(&state, 1, FLUSH_CHECK_MS))
            break;
    (void)set_reset_on_close(socket, true);
}

/*
 * A short message takes two system calls this way, and three by the pump. Returns false if the pump is needed too.
 */
static bool move_message(Pair *pair, int side)
{
    char bytes[MESSAGE_MAX];
    Buf *unsent = &pair->unsent[side];
    const ssize_t got = recv(pair->sockets[side], bytes, sizeof bytes, 0);
    if (got < 0 && errno != EAGAIN)
        pair->pumps[side].state = PUMP_SOURCE_FAILED;
    if (got <= 0)
        return got < 0;
    const ssize_t sent = send(pair->sockets[!side], bytes, (size_t)got, 0);
    const size_t put = sent < 0 ? 0 : (size_t)sent;
    if (put < (size_t)got)
        buf_add(unsent, bytes + put, (size_t)got - put);
    return put == (size_t)got && put < sizeof bytes;
}

/* Returns true once nothing is left of a message that the other side could not take whole. */
static bool flush_message(Pair *pair, int side)
{
    Buf *unsent = &pair->unsent[side];
    const ssize_t put = unsent->size ? send(pair->sockets[!side], unsent->data, unsent->size, 0) : 0;
    if (put < 0 && errno != EAGAIN)
        pair->pumps[side].state = PUMP_SINK_FAILED;
    if (put > 0)
        memmove(unsent->data, unsent->data + put, unsent->size -= (size_t)put);
    return !unsent->size;
}

static bool has_input(int socket)
{
    int waiting = 0;
    return ioctl(socket, SIOCINQ, &waiting) < 0 || waiting;
}

/* `events` are those of that side's socket. Returns true if there is more to move at once. */
static bool move_from(Pair *pair, int side, uint32_t events)
{
    Pump *pump = &pair->pumps[side];
    bool *is_streaming = &pair->is_streaming[side], has_more = false;
    if (pump->state != PUMP_OPEN || (!*is_streaming && !(events & ~EPOLLOUT)))
        return false;
    pair->is_bulk = *is_streaming || (events & ~EPOLLOUT) != EPOLLIN || !move_message(pair, side);
    if (pair->is_bulk) {
        has_more = flush_message(pair, side) && pump_run(pump, pair->sockets[side], pair->sockets[!side], UINT64_MAX);
        *is_streaming = has_more || pump->held || pair->unsent[side].size || has_input(pair->sockets[side]);
    }
    if (pump->state == PUMP_ENDED && set_reset_on_close(pair->sockets[!side], false))
        (void)shutdown(pair->sockets[!side], SHUT_WR); /* a failure shows when that side is read */
    if (pump->state != PUMP_OPEN && side == JAIL)
        unfinished--;
    return has_more;
}

static bool has_failed(const Pair *pair)
{
    return pair->pumps[JAIL].state == PUMP_SOURCE_FAILED || pair->pumps[PEER].state == PUMP_SOURCE_FAILED;
}

static bool is_open(const Pair *pair)
{
    return !has_failed(pair) && (pair->pumps[JAIL].state == PUMP_OPEN || pair->pumps[PEER].state == PUMP_OPEN);
}

/* Until its stream has ended, a socket is reset if we exit or are killed, so that a part never passes for the whole. */
static bool watch(int poller, const Pair *pair, uint32_t side)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data.u32 = side};
    return set_reset_on_close(pair->sockets[side], true) &&
           set_socket_option(pair->sockets[side], IPPROTO_TCP, TCP_NODELAY, 1) &&
           epoll_ctl(poller, EPOLL_CTL_ADD, pair->sockets[side], &event) == 0;
}

/*
 * Waking an idle CPU takes longer than relaying a message, so we poll for a moment before we sleep. Where that does not
 * pay, because the peer is slow or the CPU is busy, we poll ever more rarely.
 */
static int await_events(Pair *pair, int poller, struct epoll_event *events)
{
    int count = 0;
    if (pair->rest) {
        pair->rest--;
    } else if (!pair->is_bulk) {
        const uint64_t deadline = read_clock(CLOCK_MONOTONIC) + POLL_NS;
        bool is_early = true;
        while (!count && is_early) {
            (void)sched_yield();
            count = epoll_wait(poller, events, SIDES, 0);
            is_early = read_clock(CLOCK_MONOTONIC) < deadline;
        }
        pair->next_rest =
            is_early ? pair->next_rest - (pair->next_rest + 7) / 8 : MIN(2 * pair->next_rest + 1, (unsigned)REST_MAX);
        pair->rest = is_early ? 0 : pair->next_rest;
    }
    return count > 0 ? count : (int)TEMP_FAILURE_RETRY(epoll_wait(poller, events, SIDES, -1));
}

static bool copy_both_ways(Pair *pair)
{
    AUTO_CLOSE const int poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller < 0 || !watch(poller, pair, JAIL) || !watch(poller, pair, PEER))
        return false;
    for (bool has_more = false; is_open(pair);) {
        struct epoll_event events[SIDES];
        uint32_t by_side[SIDES] = {0};
        const int count = has_more ? epoll_wait(poller, events, SIDES, 0) : await_events(pair, poller, events);
        if (count < 0 && errno != EINTR)
            return false;
        for (int i = 0; i < count; i++)
            by_side[events[i].data.u32] = events[i].events;
        has_more = move_from(pair, JAIL, by_side[JAIL]);
        has_more = move_from(pair, PEER, by_side[PEER]) || has_more;
    }
    return !has_failed(pair);
}

void relay(int jail, int peer)
{
    Pair pair = {.sockets = {[JAIL] = jail, [PEER] = peer}};
    unfinished++;
    const bool has_ended = peer >= 0 && copy_both_ways(&pair);
    for (int side = JAIL; side < SIDES && pair.sockets[side] >= 0; side++) {
        if (!has_ended)
            reset_on_close(pair.sockets[side]);
        pump_release(&pair.pumps[side]);
        buf_free(&pair.unsent[side]);
        close(pair.sockets[side]);
    }
    unfinished -= pair.pumps[JAIL].state == PUMP_OPEN;
}
