#include "fabric.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>

#include "net/nftables.h"

/* This chain runs before the gate's, because only the first NAT rule that matches a connection takes effect. */
enum { PRIORITY = -110, CREATE = NLM_F_ACK | NLM_F_CREATE };

static bool make_link(int route, const char *name, const char *kind)
{
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, RTM_NEWLINK, CREATE | NLM_F_EXCL, sizeof(struct ifinfomsg));
    *(struct ifinfomsg *)mnl_nlmsg_get_payload(request) = (struct ifinfomsg){.ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    mnl_attr_put_strz(request, IFLA_IFNAME, name);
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
    *(struct ifinfomsg *)mnl_nlmsg_get_payload(request) =
        (struct ifinfomsg){.ifi_index = (int)if_nametoindex("veth0"), .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    return batch_send(route, &batch);
}

/* The whole range is routed as local, so that the relay can use a peer's address as its source address. */
static bool add_addresses(int route, unsigned index, in_addr_t own)
{
    const in_addr_t network = htonl(FABRIC_NETWORK);
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, RTM_NEWADDR, CREATE, sizeof(struct ifaddrmsg));
    *(struct ifaddrmsg *)mnl_nlmsg_get_payload(request) =
        (struct ifaddrmsg){.ifa_family = AF_INET, .ifa_prefixlen = FABRIC_BITS, .ifa_index = index};
    mnl_attr_put_u32(request, IFA_LOCAL, own);
    request = batch_add(&batch, RTM_NEWROUTE, CREATE, sizeof(struct rtmsg));
    *(struct rtmsg *)mnl_nlmsg_get_payload(request) = (struct rtmsg){.rtm_family = AF_INET,
                                                                     .rtm_dst_len = FABRIC_BITS,
                                                                     .rtm_table = RT_TABLE_LOCAL,
                                                                     .rtm_protocol = RTPROT_BOOT,
                                                                     .rtm_scope = RT_SCOPE_HOST,
                                                                     .rtm_type = RTN_LOCAL};
    mnl_attr_put_u32(request, RTA_DST, network);
    mnl_attr_put_u32(request, RTA_OIF, index);
    mnl_attr_put_u32(request, RTA_PREFSRC, own);
    return batch_send(route, &batch);
}

/*
 * The relay's own connections are translated to the address that they already have. That counts as a NAT match, so
 * neither this chain nor the gate's redirects them.
 */
static void exempt_relay(NatTable *table, in_addr_t own)
{
    nat_begin_rule(table);
    nat_load_meta(table, NFT_META_MARK);
    nat_compare(table, NFT_CMP_EQ, &(uint32_t){FABRIC_MARK}, sizeof(uint32_t));
    nat_send_to(table, own);
}

static bool catch_connections(int netfilter, in_addr_t own)
{
    const in_addr_t first = fabric_address(0), last = fabric_address(FABRIC_NODES_MAX);
    NatTable table = {.name = "fabric", .family = AF_INET};
    nat_begin(&table, PRIORITY);
    exempt_relay(&table, own);
    nat_begin_rule(&table);
    nat_match_tcp(&table);
    nat_load(&table, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, sizeof first);
    nat_compare(&table, NFT_CMP_GTE, &first, sizeof first);
    nat_compare(&table, NFT_CMP_LTE, &last, sizeof last);
    nat_redirect(&table, FABRIC_PORT);
    return nat_commit(&table, netfilter);
}

/* The sockets are left open, because closing the netfilter one would wait for an RCU grace period in the kernel. */
bool fabric_link(const char *interface, uint32_t node, Error *error)
{
    const int route = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    const int netfilter = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
    if (!make_link(route, interface, "dummy") && !(make_link(route, interface, "veth") && raise_peer(route)))
        return fail(error, "cannot make a dummy or veth interface: %s", strerror(errno));
    if (!add_addresses(route, if_nametoindex(interface), fabric_address(node)))
        return fail(error, "cannot give the jail an address: %s", strerror(errno));
    return catch_connections(netfilter, fabric_address(node)) ||
           fail(error, "nftables cannot redirect: %s", strerror(errno));
}
