/* UDP to the destinations that an exception names. Each pair of a client and a destination has a fiber. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fiber.h"
#include "journal.h"
#include "judge.h"
#include "net/namespace.h"

enum { IDLE_MS = 60000, QUEUED_MAX = 64 * 1024, DATAGRAMS_PER_TURN = 64 };

typedef struct Exchange {
    const OpenListener *listener;
    SocketAddress client;
    Address dialled;
    Target target;
    NetDecision decision;
    int server; /* -1 until the name is resolved */
    Buf queued; /* datagrams that came before that */
    uint64_t sent, received;
    int64_t idle_at;
    struct Exchange *next;
} Exchange;

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} Control;

static Exchange *exchanges;
static size_t exchange_count;
static char payload[UINT16_MAX];

static void send_up(Exchange *exchange, const void *bytes, size_t size)
{
    exchange->idle_at = now_ms() + IDLE_MS;
    if (exchange->server >= 0 && send(exchange->server, bytes, size, 0) >= 0)
        exchange->sent += size;
    else if (exchange->server < 0 && exchange->queued.size < QUEUED_MAX)
        put_bytes(&exchange->queued, bytes, size);
}

/* The reply must come from the address that the client sent to, or the client would discard it. */
static void send_down(Exchange *exchange, size_t size)
{
    const SocketAddress from = socket_address(exchange->dialled, 0);
    const bool ipv6 = exchange->listener->spec.ipv6;
    const struct in_pktinfo v4 = {.ipi_spec_dst = from.v4.sin_addr};
    const struct in6_pktinfo v6 = {.ipi6_addr = from.v6.sin6_addr};
    const size_t info_size = ipv6 ? sizeof v6 : sizeof v4;
    Control control = {.header = {.cmsg_len = CMSG_LEN(info_size),
                                  .cmsg_level = ipv6 ? IPPROTO_IPV6 : IPPROTO_IP,
                                  .cmsg_type = ipv6 ? IPV6_PKTINFO : IP_PKTINFO}};
    memcpy(control.bytes + CMSG_LEN(0), ipv6 ? (const void *)&v6 : &v4, info_size);
    const struct msghdr message = {.msg_name = &exchange->client,
                                   .msg_namelen = socket_address_size(&exchange->client),
                                   .msg_iov = &(struct iovec){payload, size},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = CMSG_SPACE(info_size)};
    exchange->idle_at = now_ms() + IDLE_MS;
    if (sendmsg(exchange->listener->fd, &message, 0) >= 0)
        exchange->received += size;
}

static bool find_address(Target *target)
{
    Addresses vetted;
    if (target->has_address)
        return true;
    const NetDecision decision = vet_addresses(target, lookup_deadline(false), &vetted);
    if (!vetted.count && !decision.allowed)
        journal_refusal("udp", target, decision);
    target->address = vetted.items[0];
    return target->has_address = vetted.count > 0;
}

static bool connect_exchange(Exchange *exchange)
{
    if (!find_address(&exchange->target))
        return false;
    const SocketAddress to = socket_address(exchange->target.address, exchange->target.port);
    AUTO_CLOSE int fd = socket(to.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, &to.any, socket_address_size(&to)) < 0 || !fiber_watch(fd)) {
        journal_problem("udp", &exchange->target, strerror(errno));
        return false;
    }
    exchange->server = take_fd(&fd);
    for (Reader in = reader_of(exchange->queued.data, exchange->queued.size); in.left;) {
        const Reader datagram = get_bytes(&in);
        send_up(exchange, datagram.next, datagram.left);
    }
    buf_free(&exchange->queued);
    return true;
}

static void relay_answers(Exchange *exchange)
{
    for (unsigned count = 1;; count++) {
        const ssize_t size = recv(exchange->server, payload, sizeof payload, 0);
        if (size >= 0 && judge(&exchange->target).allowed)
            send_down(exchange, (size_t)size);
        else if (size < 0 && errno == EAGAIN && !fiber_wait(exchange->idle_at))
            return;
        if (count % DATAGRAMS_PER_TURN == 0)
            fiber_yield();
    }
}

static void log_exchange(const Exchange *exchange)
{
    if (exchange->server >= 0)
        journal_traffic("udp", &exchange->target, exchange->decision, exchange->sent, exchange->received);
}

static void run_exchange(void *argument)
{
    Exchange *exchange = argument, **link = &exchanges;
    if (connect_exchange(exchange))
        relay_answers(exchange);
    log_exchange(exchange);
    while (*link != exchange)
        link = &(*link)->next;
    *link = exchange->next;
    exchange_count--;
    close_at_exit(&exchange->server);
    buf_free(&exchange->queued);
    free(exchange);
}

static Exchange *begin_exchange(const OpenListener *listener, const SocketAddress *client, Address dialled)
{
    AUTO_FREE Exchange *exchange = xmalloc(sizeof *exchange);
    *exchange =
        (Exchange){.listener = listener, .client = *client, .dialled = dialled, .server = -1, .next = exchanges};
    exchange->target = target_at(dialled, listener->spec.port);
    exchange->target.udp = true;
    exchange->decision = judge_dialled(&exchange->target);
    if (!exchange->decision.allowed) {
        journal_refusal("udp", &exchange->target, exchange->decision);
        return NULL;
    }
    if (read_only_rule_for(&exchange->target)) {
        journal_upload("udp", &exchange->target, read_only_rule_for(&exchange->target));
        return NULL;
    }
    if (exchange_count == UDP_EXCHANGES_MAX || !fiber_start(run_exchange, exchange)) {
        journal_problem("udp", &exchange->target, "too many connections");
        return NULL;
    }
    exchange_count++;
    return exchanges = take_pointer(&exchange);
}

static Exchange *find_exchange(const OpenListener *listener, const SocketAddress *client, Address dialled)
{
    for (Exchange *each = exchanges; each; each = each->next)
        if (each->listener == listener && address_equal(each->dialled, dialled) &&
            memcmp(&each->client, client, socket_address_size(client)) == 0)
            return each;
    return begin_exchange(listener, client, dialled);
}

bool take_udp_datagram(const OpenListener *listener)
{
    SocketAddress client = {0};
    Control control = {0};
    struct msghdr message = {.msg_name = &client,
                             .msg_namelen = sizeof client,
                             .msg_iov = &(struct iovec){payload, sizeof payload},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(listener->fd, &message, 0);
    if (size < 0)
        return false;
    const char *info = control.bytes + CMSG_LEN(0);
    const Address dialled = listener->spec.ipv6 ? address_of_bytes(info, sizeof(Address))
                                                : address_of_bytes(info + offsetof(struct in_pktinfo, ipi_addr), 4);
    Exchange *exchange = address_equal(dialled, REFUSAL_ADDRESS) ? NULL : find_exchange(listener, &client, dialled);
    /* A live rule may have blocked the target since the exchange began. */
    if (exchange && judge(&exchange->target).allowed)
        send_up(exchange, payload, (size_t)size);
    return true;
}

void log_udp_exchanges(void)
{
    for (const Exchange *each = exchanges; each; each = each->next)
        log_exchange(each);
}
