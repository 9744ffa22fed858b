/* Moves a connection's bytes. */
#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/system.h"
#include "fabric.h"
#include "net/listener.h"
#include "net/pump.h"

enum { JAIL, PEER, SIDES };
enum { FLUSH_MS = 2000, FLUSH_CHECK_MS = 2 };

/* `pumps[i]` reads from `sockets[i]`. */
typedef struct {
    int sockets[SIDES];
    Pump pumps[SIDES];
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

/* Lets the other end see a failure as one, but only after the bytes that came before it. */
static void reset_on_close(int socket)
{
    const int64_t deadline = now_ms() + FLUSH_MS;
    struct pollfd state = {.fd = socket};
    for (int unsent; ioctl(socket, SIOCOUTQ, &unsent) == 0 && unsent && now_ms() < deadline;)
        if (poll(&state, 1, FLUSH_CHECK_MS))
            break;
    (void)setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

/* Returns true if there is more to move at once. */
static bool move_from(Pair *pair, int side)
{
    Pump *pump = &pair->pumps[side];
    if (pump->state != PUMP_OPEN)
        return false;
    const bool has_more = pump_run(pump, pair->sockets[side], pair->sockets[!side], UINT64_MAX);
    if (pump->state == PUMP_ENDED)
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

static bool watch(int poller, const Pair *pair, uint32_t side)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.u32 = side};
    return set_socket_option(pair->sockets[side], IPPROTO_TCP, TCP_NODELAY, 1) &&
           epoll_ctl(poller, EPOLL_CTL_ADD, pair->sockets[side], &event) == 0;
}

static bool copy_both_ways(Pair *pair)
{
    AUTO_CLOSE const int poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller < 0 || !watch(poller, pair, JAIL) || !watch(poller, pair, PEER))
        return false;
    for (bool has_more = false; is_open(pair);) {
        struct epoll_event events[SIDES] = {0};
        if (!has_more && TEMP_FAILURE_RETRY(epoll_wait(poller, events, SIDES, -1)) < 0)
            return false;
        const int first = (int)events[0].data.u32;
        has_more = move_from(pair, first);
        has_more = move_from(pair, !first) || has_more;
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
        close(pair.sockets[side]);
    }
    unfinished -= pair.pumps[JAIL].state == PUMP_OPEN;
}
