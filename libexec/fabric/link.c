/* Gives the jail its address on the fabric, and routes that say the same as on a real node. */
#include <errno.h>

#include "fabric.h"
#include "net/namespace.h"
#include "net/netlink.h"

#include <linux/rtnetlink.h>

enum { LOOPBACK = 1, LINK_MTU = 65520, CREATE = NLM_F_ACK | NLM_F_CREATE, WHOLE = 32 };

static bool make_link(int route, const char *name, const char *kind)
{
    const unsigned flags = IFF_UP | IFF_NOARP;
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, RTM_NEWLINK, CREATE | NLM_F_EXCL, sizeof(struct ifinfomsg));
    *(struct ifinfomsg *)mnl_nlmsg_get_payload(request) = (struct ifinfomsg){.ifi_flags = flags, .ifi_change = flags};
    mnl_attr_put_strz(request, IFLA_IFNAME, name);
    mnl_attr_put_u32(request, IFLA_MTU, LINK_MTU);
    struct nlattr *info = mnl_attr_nest_start(request, IFLA_LINKINFO);
    mnl_attr_put_strz(request, IFLA_INFO_KIND, kind);
    mnl_attr_nest_end(request, info);
    return batch_send(route, &batch);
}

/* A veth interface has no carrier until its peer is up too. */
static bool raise_peer(int route)
{
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, RTM_NEWLINK, NLM_F_ACK, sizeof(struct ifinfomsg));
    *(struct ifinfomsg *)mnl_nlmsg_get_payload(request) = (struct ifinfomsg){.ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    mnl_attr_put_strz(request, IFLA_IFNAME, "veth0");
    return batch_send(route, &batch);
}

/*
 * UCX and libfabric look up each interface in /sys, and a job sees the node's /sys. So its link takes the name of a
 * real one. In the jail that the user started, the loopback has those names already, and the link is for `mpirun`,
 * which passes over a loopback. An earlier relay may have made it. Returns its index, or 0.
 */
static unsigned add_link(int route)
{
    const char *name = fabric.self.job && interfaces.count ? interfaces.items[0].name : "fabric0";
    const bool made =
        make_link(route, name, "dummy") || errno == EEXIST || (make_link(route, name, "veth") && raise_peer(route));
    return made ? if_nametoindex(name) : 0;
}

/* What is routed to the loopback counts as local, so the kernel itself refuses what nobody takes. */
static bool add_route(int route, uint8_t table, Range range, unsigned link)
{
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, RTM_NEWROUTE, CREATE | NLM_F_REPLACE, sizeof(struct rtmsg));
    *(struct rtmsg *)mnl_nlmsg_get_payload(request) =
        (struct rtmsg){.rtm_family = AF_INET,
                       .rtm_dst_len = (uint8_t)range.bits,
                       .rtm_table = table,
                       .rtm_protocol = RTPROT_BOOT,
                       .rtm_scope = link == LOOPBACK ? RT_SCOPE_HOST : RT_SCOPE_LINK,
                       .rtm_type = link == LOOPBACK ? RTN_LOCAL : RTN_UNICAST};
    mnl_attr_put_u32(request, RTA_DST, htonl(range.first));
    mnl_attr_put_u32(request, RTA_OIF, link);
    mnl_attr_put_u32(request, RTA_PREFSRC, htonl(fabric.self.address));
    return batch_send(route, &batch);
}

/* A jail that lacks the address has nothing to lose, so a failure is ignored. */
static void drop_address(int route, Address address)
{
    const uint8_t size = address_is_ipv4(address) ? sizeof(uint32_t) : sizeof address.bytes;
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, RTM_DELADDR, NLM_F_ACK, sizeof(struct ifaddrmsg));
    *(struct ifaddrmsg *)mnl_nlmsg_get_payload(request) = (struct ifaddrmsg){
        .ifa_family = address_is_ipv4(address) ? AF_INET : AF_INET6, .ifa_prefixlen = size * 8, .ifa_index = LOOPBACK};
    mnl_attr_put(request, IFA_LOCAL, size, address.bytes + sizeof address.bytes - size);
    (void)batch_send(route, &batch);
}

/*
 * Every jail starts with the same two addresses, which a job must not give to its peers as its own. Open MPI also asks
 * which interface leads to a peer, and other programs look for the default route in the main table.
 */
static bool route_job(int route, unsigned link)
{
    const Range everything = {0, 0};
    if (fabric.is_filtered && !add_route(route, RT_TABLE_LOCAL, everything, LOOPBACK))
        return false;
    drop_address(route, JAIL_IPV4);
    drop_address(route, JAIL_IPV6);
    return add_route(route, RT_TABLE_LOCAL, (Range){FABRIC_SUBMITTER, WHOLE}, link) &&
           (!fabric.is_filtered || link == LOOPBACK || add_route(route, RT_TABLE_MAIN, everything, link));
}

typedef struct {
    const Ranges *real;
    Error *error;
} Order;

static bool set_up(void *argument)
{
    const Order *order = argument;
    AUTO_CLOSE const int route = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    const unsigned made = add_link(route), link = made ? made : LOOPBACK;
    if (!made && fabric.needs_link)
        return fail(order->error, "cannot make a dummy or veth interface: %s", strerror(errno));
    bool done =
        net_add_address(route, link, fabric.self.address, made && fabric.self.job ? FABRIC_BITS : WHOLE, NULL) &&
        add_route(route, RT_TABLE_LOCAL, (Range){FABRIC_NETWORK, FABRIC_BITS}, link) &&
        (!fabric.self.job || route_job(route, link));
    FOR_EACH (range, order->real)
        done = done && (fabric.is_filtered || add_route(route, RT_TABLE_LOCAL, *range, LOOPBACK));
    if (!done)
        return fail(order->error, "cannot give the jail an address: %s", strerror(errno));
    if (fabric.self.job)
        net_borrow_names(route, link, fabric.self.address, &interfaces);
    return true;
}

bool link_set_up(const Ranges *real, Error *error)
{
    *error = (Error){"cannot enter the jail's network"};
    return run_inside(set_up, &(Order){real, error});
}
