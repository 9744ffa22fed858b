#include "dial.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "fiber.h"
#include "http/request.h"
#include "journal.h"
#include "judge.h"
#include "net/namespace.h"
#include "socks_client.h"

/* An attempt gets a short timeout while the host has more addresses to try. The last attempt gets a long one. */
enum { ATTEMPT_MS = 4000, LAST_ATTEMPT_MS = 60000, PROXY_ANSWER_MAX = 8192 };

static bool await_connection(int socket, int64_t deadline)
{
    struct pollfd state = {.fd = socket, .events = POLLOUT};
    while (poll(&state, 1, 0) == 0) {
        if (!fiber_wait(deadline)) {
            errno = ETIMEDOUT;
            return false;
        }
    }
    int problem = 0;
    if (state.revents & POLLERR && getsockopt(socket, SOL_SOCKET, SO_ERROR, &problem, &(socklen_t){sizeof problem}) < 0)
        return false;
    errno = problem;
    return !problem;
}

/* Returns the connected socket, or -1 with errno. */
static int connect_to(Address address, uint16_t port, bool in_jail, int time_ms)
{
    const SocketAddress to = socket_address(address, port);
    const int family = to.any.sa_family;
    AUTO_CLOSE int fd =
        in_jail ? socket_in_jail(family) : socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || !set_socket_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) ||
        (connect(fd, &to.any, socket_address_size(&to)) < 0 && errno != EINPROGRESS) || !fiber_watch(fd) ||
        !await_connection(fd, now_ms() + time_ms))
        return -1;
    return take_fd(&fd);
}

static int connect_to_any(const Addresses *choices, uint16_t port, Address *chosen)
{
    for (size_t i = 0; i < choices->count; i++) {
        *chosen = choices->items[i];
        const int fd = connect_to(*chosen, port, false, i + 1 < choices->count ? ATTEMPT_MS : LAST_ATTEMPT_MS);
        if (fd >= 0)
            return fd;
    }
    return -1;
}

bool dial_loopback(Flow *flow, uint16_t port, bool in_jail)
{
    flow->target = target_at(IPV4_LOOPBACK, port);
    flow->server = connect_to(IPV4_LOOPBACK, port, in_jail, LAST_ATTEMPT_MS);
    if (flow->server < 0)
        flow->server = connect_to(IPV6_LOOPBACK, port, in_jail, LAST_ATTEMPT_MS);
    if (flow->server < 0 && in_jail)
        flow->server = connect_to(OWN_ADDRESS, port, in_jail, LAST_ATTEMPT_MS);
    if (flow->server < 0 && in_jail)
        flow->server = connect_to(JAIL_IPV4, port, in_jail, LAST_ATTEMPT_MS);
    if (flow->server < 0)
        journal_problem(flow->via, &flow->target, "nothing listens there");
    return flow->server >= 0;
}

/*
 * Consumes only the head of the proxy's response, because the bytes after it come from the server. Returns the status,
 * or 0 if the response is malformed or late.
 */
static unsigned read_proxy_answer(int proxy)
{
    static char bytes[PROXY_ANSWER_MAX];
    const int64_t deadline = now_ms() + LAST_ATTEMPT_MS;
    AUTO_BUF Buf head = {0};
    for (;;) {
        const ssize_t size = recv(proxy, bytes, sizeof bytes - head.size, MSG_PEEK);
        if (size < 0 && errno == EAGAIN && fiber_wait(deadline))
            continue;
        if (size <= 0)
            return 0;
        const size_t before = head.size;
        size_t used = 0;
        unsigned status = 0;
        buf_add(&head, bytes, (size_t)size);
        const Parse outcome = http_parse_answer(head.data, head.size, &used, &status);
        const ssize_t taken = outcome == PARSE_DONE ? (ssize_t)(used - before) : size;
        if (outcome == PARSE_BAD || recv(proxy, bytes, (size_t)taken, 0) != taken)
            return 0;
        if (outcome == PARSE_DONE)
            return status;
    }
}

static bool open_tunnel(int fd, const SiteProxy *proxy, const Target *target, Buf *why)
{
    char text[TARGET_TEXT_SIZE];
    AUTO_BUF Buf request = {0};
    target_text(target, text);
    buf_format(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", text, text);
    if (proxy->credentials)
        buf_format(&request, "Proxy-Authorization: Basic %s\r\n", proxy->credentials);
    buf_text(&request, "\r\n");
    const bool sent = send(fd, request.data, request.size, 0) == (ssize_t)request.size;
    const unsigned status = sent ? read_proxy_answer(fd) : 0;
    if (!status)
        buf_text(why, "the site proxy gave no proper answer");
    else if (status / 100 != 2)
        buf_format(why, "the site proxy answered %u", status);
    return status / 100 == 2;
}

/* Returns a connection to the proxy, which is a tunnel to `target` unless that is NULL; or -1. */
static int connect_by_proxy(const SiteProxy *proxy, const Target *target, Buf *why)
{
    Addresses places;
    Address chosen;
    resolve_site_proxy(proxy, &places);
    AUTO_CLOSE int fd = connect_to_any(&places, proxy->where.port, &chosen);
    if (fd < 0)
        buf_format(why, "cannot reach the site proxy: %s",
                   places.count ? strerror(errno) : "its name does not resolve");
    else if (target && !(proxy->is_socks ? socks_open_tunnel(fd, proxy, target, now_ms() + LAST_ATTEMPT_MS, why)
                                         : open_tunnel(fd, proxy, target, why)))
        return -1;
    return take_fd(&fd);
}

static int connect_by_proxy_to_any(const SiteProxy *proxy, const Addresses *choices, uint16_t port, Buf *why)
{
    int fd = -1;
    for (size_t i = 0; i < choices->count && fd < 0; i++) {
        const Target choice = target_at(choices->items[i], port);
        buf_free(why);
        fd = connect_by_proxy(proxy, &choice, why);
    }
    return fd;
}

static Dial dial_by_proxy(Flow *flow, const SiteProxy *proxy, const Addresses *choices, bool plain_http, Buf *why)
{
    plain_http &= !proxy->is_socks;
    flow->server = proxy->wants_addresses && choices->count
                       ? connect_by_proxy_to_any(proxy, choices, flow->target.port, why)
                       : connect_by_proxy(proxy, plain_http ? NULL : &flow->target, why);
    if (flow->server < 0)
        return DIAL_FAILED;
    flow->plain_proxy = plain_http ? proxy : NULL;
    /* A proxy's error page may quote our request, so the proxy's password is blanked out of the response. */
    flow->down.secret = plain_http ? proxy->credentials : NULL;
    return DIAL_DONE;
}

static void leave_out(Addresses *choices, size_t index)
{
    choices->count--;
    memmove(&choices->items[index], &choices->items[index + 1], (choices->count - index) * sizeof(Address));
}

/* The jail must never get a raw connection to the site proxy, through which it could reach blocked hosts. */
static void leave_out_site_proxy(Addresses *choices, uint16_t port)
{
    for (size_t i = choices->count; i--;) {
        const Target choice = target_at(choices->items[i], port);
        if (is_site_proxy(&choice))
            leave_out(choices, i);
    }
}

static Dial dial_directly(Flow *flow, Addresses *choices, Buf *why)
{
    const bool resolved = choices->count;
    leave_out_site_proxy(choices, flow->target.port);
    flow->server = connect_to_any(choices, flow->target.port, &flow->target.address);
    flow->target.has_address |= choices->count > 0;
    if (flow->server < 0)
        buf_text(why, choices->count ? strerror(errno)
                      : resolved     ? "that is the site proxy"
                                     : "the name does not resolve");
    return flow->server < 0 ? DIAL_FAILED : DIAL_DONE;
}

/* The jail's connect has already succeeded, so its program will not try the name's other addresses. The gate does. */
static void choose_for_dialled(const Target *target, Addresses *choices)
{
    Target named = *target;
    Addresses vetted = {0};
    *choices = (Addresses){.items = {target->address}, .count = 1};
    if (*target->name)
        vet_addresses(&named, now_ms(), &vetted); /* with no time to wait, only the cache is used */
    for (size_t i = 0; i < vetted.count && choices->count < ADDRESSES_MAX; i++)
        if (!address_equal(vetted.items[i], target->address))
            choices->items[choices->count++] = vetted.items[i];
}

static Dial try_dial(Flow *flow, bool plain_http, Buf *why)
{
    Target *target = &flow->target;
    Addresses choices = {0};
    flow->decision = ask_user_if_needed(judge(target), target, &flow->approved);
    if (!flow->decision.allowed)
        return DIAL_REFUSED;
    const SiteProxy *proxy = site_proxy_for(target);
    if (*target->name && (proxy || !target->has_address)) {
        /* A site proxy chooses among the name's addresses itself, so with a proxy every one must be allowed. */
        const NetDecision vetting = vet_addresses(target, lookup_deadline(proxy), &choices);
        Target resolved = *target;
        resolved.address = choices.items[0];
        resolved.has_address = true;
        /*
         * For a name that was dialled by its stand-in address, only the real address shows whether to skip the proxy.
         */
        if (choices.count && !target->has_address && !site_proxy_for(&resolved))
            proxy = NULL;
        if (!vetting.allowed && (proxy || !choices.count)) {
            flow->decision = vetting;
            return DIAL_REFUSED;
        }
    } else {
        choose_for_dialled(target, &choices);
    }
    return proxy ? dial_by_proxy(flow, proxy, &choices, plain_http, why) : dial_directly(flow, &choices, why);
}

Dial dial(Flow *flow, bool plain_http, Buf *why)
{
    flow->plain_proxy = NULL;
    const Dial outcome = try_dial(flow, plain_http, why);
    if (outcome == DIAL_REFUSED)
        journal_refusal(flow->via, &flow->target, flow->decision);
    else if (outcome == DIAL_FAILED)
        journal_problem(flow->via, &flow->target, why->data);
    else if (flow->is_in_doubt)
        flow_judge_again(flow);
    return outcome;
}
