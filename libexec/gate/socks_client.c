#include "socks_client.h"

#include <errno.h>
#include <string.h>

#include "fiber.h"
#include "socks.h"

enum { LOGIN_VERSION = 1 };

typedef struct {
    int fd;
    int64_t deadline;
    Buf *why;
} Talk;

static bool give_up(const Talk *talk, const char *reason)
{
    buf_format(talk->why, "the site proxy %s", reason);
    return false;
}

/* Takes no more than `size` bytes, because those after the last reply come from the server. */
static bool receive(const Talk *talk, uint8_t *bytes, size_t size)
{
    for (size_t have = 0; have < size;) {
        const ssize_t got = recv(talk->fd, bytes + have, size - have, 0);
        if (got > 0)
            have += (size_t)got;
        else if (!got || errno != EAGAIN || !fiber_wait(talk->deadline))
            return give_up(talk, "gave no proper answer");
    }
    return true;
}

/* Each reply begins with a version and a code. Gives the code, or -1. */
static int exchange(const Talk *talk, const void *message, size_t size)
{
    uint8_t reply[2];
    if (send(talk->fd, message, size, 0) != (ssize_t)size) {
        give_up(talk, "closed the connection");
        return -1;
    }
    if (!receive(talk, reply, sizeof reply))
        return -1;
    /* Some servers answer a login with the version of SOCKS itself. */
    if (reply[0] == SOCKS_VERSION || reply[0] == *(const uint8_t *)message)
        return reply[1];
    give_up(talk, "does not speak SOCKS5");
    return -1;
}

static void add_byte(Buf *out, size_t value)
{
    buf_add(out, &(uint8_t){(uint8_t)value}, 1);
}

static void add_counted(Buf *out, const char *text)
{
    add_byte(out, strlen(text));
    buf_text(out, text);
}

static bool log_in(const Talk *talk, const SiteProxy *proxy)
{
    AUTO_BUF Buf login = {0};
    add_byte(&login, LOGIN_VERSION);
    add_counted(&login, proxy->user);
    add_counted(&login, proxy->password);
    const int code = exchange(talk, login.data, login.size);
    return code > 0 ? give_up(talk, "refused the user name or password") : code == 0;
}

static bool greet(const Talk *talk, const SiteProxy *proxy)
{
    const uint8_t methods = proxy->credentials ? 2 : 1;
    const uint8_t greeting[] = {SOCKS_VERSION, methods, SOCKS_NO_LOGIN, SOCKS_PASSWORD};
    const int method = exchange(talk, greeting, 2 + (size_t)methods);
    if (method == SOCKS_PASSWORD && proxy->credentials)
        return log_in(talk, proxy);
    if (method <= SOCKS_NO_LOGIN)
        return method == SOCKS_NO_LOGIN;
    return give_up(talk, proxy->credentials ? "takes no password" : "wants a login; put USER:PASSWORD@ in its URL");
}

static void add_target(Buf *out, const Target *target)
{
    const size_t skipped = address_is_ipv4(target->address) ? IPV4_OFFSET : 0;
    add_byte(out, *target->name ? SOCKS_NAME : skipped ? SOCKS_IPV4 : SOCKS_IPV6);
    if (*target->name)
        add_counted(out, target->name);
    else
        buf_add(out, target->address.bytes + skipped, sizeof(Address) - skipped);
    buf_add(out, &(uint16_t){htons(target->port)}, sizeof(uint16_t));
}

/* The rest of a granting reply: a reserved byte, and the address and port that the proxy connects from. */
static bool skip_bound_address(const Talk *talk)
{
    uint8_t head[3], rest[UINT8_MAX + sizeof(uint16_t)];
    if (!receive(talk, head, sizeof head))
        return false;
    if (head[1] != SOCKS_NAME && head[1] != SOCKS_IPV4 && head[1] != SOCKS_IPV6)
        return give_up(talk, "gave no proper answer");
    const size_t left = head[1] == SOCKS_NAME ? head[2] : sizeof(Address) - 1 - (head[1] == SOCKS_IPV4) * IPV4_OFFSET;
    return receive(talk, rest, left + sizeof(uint16_t));
}

bool socks_open_tunnel(int fd, const SiteProxy *proxy, const Target *target, int64_t deadline, Buf *why)
{
    static const char *const refusals[] = {NULL,
                                           "failed",
                                           "does not allow that connection",
                                           "cannot reach that network",
                                           "cannot reach that host",
                                           "found nothing that listens there"};
    const Talk talk = {fd, deadline, why};
    AUTO_BUF Buf request = {0};
    buf_add(&request, (uint8_t[]){SOCKS_VERSION, SOCKS_CONNECT, 0}, 3);
    add_target(&request, target);
    const int code = greet(&talk, proxy) ? exchange(&talk, request.data, request.size) : -1;
    if (code > SOCKS_GRANTED)
        return give_up(&talk, (size_t)code < COUNT(refusals) ? refusals[code] : "cannot make that connection");
    return code == SOCKS_GRANTED && skip_bound_address(&talk);
}
