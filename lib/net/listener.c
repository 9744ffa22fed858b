#include "net/listener.h"

#include <errno.h>
#include <linux/filter.h>
#include <netinet/tcp.h>

#include "base/system.h"
#include "net/namespace.h"

typedef enum { AT_LOOPBACK, AT_EVERY_ADDRESS } Place;

static const struct {
    int type;
    Place place;
} roles[ROLE_COUNT] = {
    [ROLE_REDIRECTED] = {SOCK_STREAM, AT_LOOPBACK},      [ROLE_FIXED_PORT] = {SOCK_STREAM, AT_EVERY_ADDRESS},
    [ROLE_PROXY] = {SOCK_STREAM, AT_LOOPBACK},           [ROLE_DNS_TCP] = {SOCK_STREAM, AT_LOOPBACK},
    [ROLE_DNS_UDP] = {SOCK_DGRAM, AT_LOOPBACK},          [ROLE_UDP] = {SOCK_DGRAM, AT_EVERY_ADDRESS},
    [ROLE_RESET_MONITOR] = {SOCK_RAW, AT_EVERY_ADDRESS}, [ROLE_HOST_PORT] = {SOCK_STREAM, AT_LOOPBACK},
    [ROLE_PUBLISHED] = {SOCK_STREAM, AT_LOOPBACK},       [ROLE_KEY_BROKER] = {SOCK_STREAM, AT_LOOPBACK},
};

enum { BACKLOG = 4096, TCP_SEQUENCE = 4, TCP_FLAGS = 13, IPV4_SOURCE = 12, IPV6_SOURCE = 8 };
enum { HANDOVER_MS = 30000 };

bool listeners_have(const Listeners *listeners, const Listener *wanted)
{
    FOR_EACH (each, listeners)
        if (each->role == wanted->role && each->ipv6 == wanted->ipv6 && each->port == wanted->port &&
            each->far_port == wanted->far_port)
            return true;
    return false;
}

void listeners_put(Buf *out, const Listeners *listeners)
{
    put_u32(out, (uint32_t)listeners->count);
    FOR_EACH (listener, listeners) {
        put_u32(out, listener->role);
        put_u32(out, listener->ipv6);
        put_u32(out, listener->port);
        put_u32(out, listener->far_port);
    }
}

Listeners listeners_get(Reader *in)
{
    Listeners listeners = {0};
    for (uint32_t left = get_u32(in); left && !in->failed; left--) {
        const uint32_t role = get_u32(in), ipv6 = get_u32(in), port = get_u32(in), far_port = get_u32(in);
        in->failed |= role >= ROLE_COUNT;
        PUSH(&listeners, (Listener){(Role)role, ipv6, (uint16_t)port, (uint16_t)far_port});
    }
    return listeners;
}

bool socket_hand_over(int channel, int socket)
{
    const uint32_t problem = socket < 0 ? (uint32_t)errno : 0;
    AUTO_CLOSE const int owned = socket;
    AUTO_BUF Buf body = {0};
    put_u32(&body, problem);
    return frame_send(channel, &body, &owned, owned >= 0, now_ms() + HANDOVER_MS);
}

bool socket_take_over(int channel, int *socket)
{
    AUTO_FRAME Frame frame = {0};
    if (!frame_receive(channel, &frame, sizeof(uint32_t), now_ms() + HANDOVER_MS))
        return false;
    Reader in = reader_of(frame.body.data, frame.body.size);
    *socket = frame.fd_count ? take_fd(&frame.fds[0]) : -1;
    errno = (int)get_u32(&in);
    return true;
}

bool set_socket_option(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

int listener_socket(const Listener *listener)
{
    const int type = roles[listener->role].type;
    return socket(listener->ipv6 ? AF_INET6 : AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC,
                  type == SOCK_RAW ? IPPROTO_TCP : 0);
}

static uint32_t word_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/*
 * Passes only the kernel's reply to a SYN that found no listener: RST and ACK with sequence number 0. On a raw socket,
 * only IPv4 packets include their IP header.
 */
static bool see_only_refusals(int socket, bool ipv6)
{
    const uint32_t jail = word_at(ipv6 ? JAIL_IPV6.bytes : JAIL_IPV4.bytes + IPV4_OFFSET);
    struct sock_filter steps[] = {
        BPF_STMT(ipv6 ? BPF_LDX | BPF_IMM : BPF_LDX | BPF_B | BPF_MSH, 0),
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, TCP_FLAGS),
        BPF_JUMP(BPF_JMP | BPF_JEQ, TH_RST | TH_ACK, 0, 5),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, TCP_SEQUENCE),
        BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_NET_OFF + (ipv6 ? IPV6_SOURCE : IPV4_SOURCE))),
        BPF_JUMP(BPF_JMP | BPF_JEQ, jail, 1, 0),
        BPF_STMT(BPF_RET, UINT16_MAX),
        BPF_STMT(BPF_RET, 0),
    };
    const struct sock_fprog program = {COUNT(steps), steps};
    return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}

static bool set_options(const Listener *listener, int socket)
{
    if (listener->role == ROLE_RESET_MONITOR)
        return see_only_refusals(socket, listener->ipv6);
    if (listener->ipv6 && !set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 1))
        return false;
    if (listener->role == ROLE_UDP && !(listener->ipv6 ? set_socket_option(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                                                       : set_socket_option(socket, IPPROTO_IP, IP_PKTINFO, 1)))
        return false;
    if (roles[listener->role].type == SOCK_STREAM && !set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1))
        return false;
    /* FREEBIND lets replies come from an address that no interface has. */
    return (listener->role == ROLE_PUBLISHED || set_socket_option(socket, IPPROTO_IP, IP_FREEBIND, 1)) &&
           set_socket_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
}

bool listener_open(const Listener *listener, int socket)
{
    const Address places[][2] = {
        [AT_LOOPBACK] = {IPV4_LOOPBACK, IPV6_LOOPBACK},
        [AT_EVERY_ADDRESS] = {IPV4(0, 0, 0, 0), {{0}}},
    };
    const SocketAddress address = socket_address(places[roles[listener->role].place][listener->ipv6], listener->port);
    return set_options(listener, socket) && bind(socket, &address.any, socket_address_size(&address)) == 0 &&
           (roles[listener->role].type != SOCK_STREAM || listen(socket, BACKLOG) == 0);
}
