/* Accepts TCP connections, and logs those that the kernel refused before they reached the gate. */
#include <netinet/in.h> /* before the kernel's headers, which then leave out what it defines */

#include <errno.h>
#include <linux/netfilter_ipv4.h>
#include <stdlib.h>
#include <unistd.h>

#include "fiber.h"
#include "journal.h"
#include "judge.h"
#include "net/diag.h"
#include "net/fabric.h"
#include "net/namespace.h"
#include "session.h"

static bool find_destination(Flow *flow)
{
    const Listener *listener = &flow->listener->spec;
    SocketAddress dialled = {0};
    socklen_t size = listener->ipv6 ? sizeof dialled.v6 : sizeof dialled.v4;
    /* IP6T_SO_ORIGINAL_DST has the same value as SO_ORIGINAL_DST. */
    const int result = listener->role == ROLE_FIXED_PORT ? getsockname(flow->client, &dialled.any, &size)
                                                         : getsockopt(flow->client, listener->ipv6 ? SOL_IPV6 : SOL_IP,
                                                                      SO_ORIGINAL_DST, &dialled, &size);
    flow->target = target_at(socket_address_host(&dialled), socket_address_port(&dialled));
    return result == 0 && !address_is_loopback(flow->target.address);
}

static void serve_mapped_port(Flow *flow)
{
    const bool published = flow->listener->spec.role == ROLE_PUBLISHED;
    flow->via = published ? "publish" : "host-port";
    const Target target = target_at(IPV4_LOOPBACK, flow->listener->spec.far_port);
    const NetDecision decision = published ? (NetDecision){.allowed = true} : judge(&target);
    if (!decision.allowed)
        journal_refusal(flow->via, &target, decision);
    if (decision.allowed && dial_loopback(flow, flow->listener->spec.far_port, published))
        flow_relay(flow);
    else
        reset_on_close(flow->client);
}

static void serve(void *argument)
{
    Flow *flow = argument;
    const Role role = flow->listener->spec.role;
    const bool is_stranger = gate.settings.shares_loopback && !peer_is_this_user(flow->client);
    if (is_stranger)
        journal_problem("tcp", &(Target){0}, "the caller is another user, or left before it could be told");
    if (is_stranger || !fiber_watch(flow->client))
        reset_on_close(flow->client);
    else if (role == ROLE_PROXY)
        serve_proxy(flow);
    else if (role == ROLE_DNS_TCP)
        serve_dns_stream(flow);
    else if (role == ROLE_HOST_PORT || role == ROLE_PUBLISHED)
        serve_mapped_port(flow);
    else if (find_destination(flow))
        serve_caught(flow);
    else
        reset_on_close(flow->client);
    flow_close(flow);
}

bool take_connection(const OpenListener *listener)
{
    const int client = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (client < 0)
        return errno == ECONNABORTED;
    Flow *flow = flow_open(listener, client);
    if (flow && fiber_start(serve, flow))
        return true;
    journal_problem("tcp", &(Target){0}, "too many connections");
    reset_on_close(client);
    if (flow)
        flow_close(flow);
    else
        close(client);
    return true;
}

static bool is_published(uint16_t port)
{
    FOR_EACH (listener, &gate.settings.listeners)
        if (listener->role == ROLE_PUBLISHED && (listener->port == port || listener->far_port == port))
            return true;
    return false;
}

/* The jail's loopback is its own. A connection there counts as refused only if it would have worked outside. */
static void note_closed_loopback(uint16_t port)
{
    const Target target = target_at(IPV4_LOOPBACK, port);
    const NetDecision decision = judge(&target);
    Inodes servers = {0};
    if (!decision.allowed && !is_published(port) && diag_servers_at_port(port, &servers) && servers.count)
        journal_refusal("tcp", &target, decision);
    free(servers.items);
}

/*
 * Logs a connection that the kernel reset. The reset's source is the destination that the jail asked for. On a raw
 * socket, IPv4 packets include their IP header and IPv6 packets do not.
 */
bool take_kernel_refusal(const OpenListener *listener)
{
    uint8_t packet[128];
    SocketAddress source = {0};
    const ssize_t size = recvfrom(listener->fd, packet, sizeof packet, 0, &source.any, &(socklen_t){sizeof source});
    if (size <= 0)
        return size == 0;
    Reader in = reader_of(packet, (size_t)size);
    get_raw(&in, listener->spec.ipv6 ? 0 : (packet[0] & 0xf) * 4);
    Target target = target_at(socket_address_host(&source), get_u16(&in));
    if (address_is_loopback(target.address))
        note_closed_loopback(target.port);
    if (address_is_loopback(target.address) || address_equal(target.address, REFUSAL_ADDRESS) ||
        address_within(target.address, ipv4_address(FABRIC_NETWORK), IPV4_OFFSET * 8 + FABRIC_BITS))
        return true;
    const NetDecision decision = judge_dialled(&target);
    if (decision.allowed)
        journal_problem("tcp", &target, "without nftables, this port works only through the proxy");
    else
        journal_refusal("tcp", &target, decision);
    return true;
}
