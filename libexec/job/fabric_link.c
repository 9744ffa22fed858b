#include "fabric.h"

#include <errno.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>

#include "net/netlink.h"

#define TABLE "fabric"

/* Ahead of the gate's chain: the first to translate a connection decides. */
enum { PRIORITY = -110, DESTINATION_OFFSET = 16, CREATE = NLM_F_ACK | NLM_F_CREATE };

/* An nftables expression: numbers by attribute, and perhaps bytes. */
typedef struct {
    const char *name;
    struct {
        uint16_t type;
        uint32_t value;
    } numbers[4];
    uint16_t data_type;
    const void *data;
    size_t size;
} Step;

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

/* One end of a pair runs only when the other is up. */
static bool raise_peer(int route)
{
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, RTM_NEWLINK, NLM_F_ACK, sizeof(struct ifinfomsg));
    *(struct ifinfomsg *)mnl_nlmsg_get_payload(request) =
        (struct ifinfomsg){.ifi_index = (int)if_nametoindex("veth0"), .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    return batch_send(route, &batch);
}

/* The whole range is local, so that the relay can speak from a peer's address. */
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

static struct nlmsghdr *add_netfilter(Batch *batch, uint16_t type, bool is_marker)
{
    struct nlmsghdr *request = batch_add(batch, is_marker ? type : NFNL_SUBSYS_NFTABLES << 8 | type,
                                         is_marker ? 0 : CREATE | NLM_F_APPEND, sizeof(struct nfgenmsg));
    struct nfgenmsg *head = mnl_nlmsg_get_payload(request);
    head->nfgen_family = is_marker ? AF_UNSPEC : AF_INET;
    head->res_id = htons(is_marker ? NFNL_SUBSYS_NFTABLES : 0);
    return request;
}

static void put_step(struct nlmsghdr *rule, const Step *step)
{
    struct nlattr *element = mnl_attr_nest_start(rule, NFTA_LIST_ELEM);
    mnl_attr_put_strz(rule, NFTA_EXPR_NAME, step->name);
    struct nlattr *body = mnl_attr_nest_start(rule, NFTA_EXPR_DATA);
    for (size_t i = 0; i < COUNT(step->numbers) && step->numbers[i].type; i++)
        mnl_attr_put_u32(rule, step->numbers[i].type, htonl(step->numbers[i].value));
    if (step->data) {
        struct nlattr *data = mnl_attr_nest_start(rule, step->data_type);
        mnl_attr_put(rule, NFTA_DATA_VALUE, step->size, step->data);
        mnl_attr_nest_end(rule, data);
    }
    mnl_attr_nest_end(rule, body);
    mnl_attr_nest_end(rule, element);
}

static void add_rule(Batch *batch, const Step *steps, size_t count)
{
    struct nlmsghdr *rule = add_netfilter(batch, NFT_MSG_NEWRULE, false);
    mnl_attr_put_strz(rule, NFTA_RULE_TABLE, TABLE);
    mnl_attr_put_strz(rule, NFTA_RULE_CHAIN, TABLE);
    struct nlattr *list = mnl_attr_nest_start(rule, NFTA_RULE_EXPRESSIONS);
    for (size_t i = 0; i < count; i++)
        put_step(rule, &steps[i]);
    mnl_attr_nest_end(rule, list);
}

static Step meta(uint32_t key)
{
    return (Step){.name = "meta", .numbers = {{NFTA_META_DREG, NFT_REG_1}, {NFTA_META_KEY, key}}};
}

static Step is(uint32_t relation, const void *data, size_t size)
{
    return (Step){"cmp", {{NFTA_CMP_SREG, NFT_REG_1}, {NFTA_CMP_OP, relation}}, NFTA_CMP_DATA, data, size};
}

static Step constant(const void *data, size_t size)
{
    return (Step){"immediate", {{NFTA_IMMEDIATE_DREG, NFT_REG_1}}, NFTA_IMMEDIATE_DATA, data, size};
}

/* The relay's own connections are "translated" to where they were going, which keeps both chains off them. */
static void add_rules(Batch *batch, in_addr_t own)
{
    const uint32_t mark = FABRIC_MARK;
    const in_addr_t first = fabric_address(0), last = fabric_address(FABRIC_NODES_MAX);
    const uint16_t port = htons(FABRIC_PORT);
    const uint8_t tcp = IPPROTO_TCP;
    const Step let_be[] = {
        meta(NFT_META_MARK),
        is(NFT_CMP_EQ, &mark, sizeof mark),
        constant(&own, sizeof own),
        {.name = "nat",
         .numbers = {{NFTA_NAT_TYPE, NFT_NAT_DNAT}, {NFTA_NAT_FAMILY, AF_INET}, {NFTA_NAT_REG_ADDR_MIN, NFT_REG_1}}},
    };
    const Step catch[] = {
        meta(NFT_META_L4PROTO),
        is(NFT_CMP_EQ, &tcp, sizeof tcp),
        {.name = "payload",
         .numbers = {{NFTA_PAYLOAD_DREG, NFT_REG_1},
                     {NFTA_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER},
                     {NFTA_PAYLOAD_OFFSET, DESTINATION_OFFSET},
                     {NFTA_PAYLOAD_LEN, sizeof first}}},
        is(NFT_CMP_GTE, &first, sizeof first),
        is(NFT_CMP_LTE, &last, sizeof last),
        constant(&port, sizeof port),
        {.name = "redir", .numbers = {{NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1}}},
    };
    add_rule(batch, let_be, COUNT(let_be));
    add_rule(batch, catch, COUNT(catch));
}

static bool catch_connections(int netfilter, in_addr_t own)
{
    Batch batch = {0};
    add_netfilter(&batch, NFNL_MSG_BATCH_BEGIN, true);
    mnl_attr_put_strz(add_netfilter(&batch, NFT_MSG_NEWTABLE, false), NFTA_TABLE_NAME, TABLE);
    struct nlmsghdr *chain = add_netfilter(&batch, NFT_MSG_NEWCHAIN, false);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TABLE, TABLE);
    mnl_attr_put_strz(chain, NFTA_CHAIN_NAME, TABLE);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TYPE, "nat");
    struct nlattr *hook = mnl_attr_nest_start(chain, NFTA_CHAIN_HOOK);
    mnl_attr_put_u32(chain, NFTA_HOOK_HOOKNUM, htonl(NF_INET_LOCAL_OUT));
    mnl_attr_put_u32(chain, NFTA_HOOK_PRIORITY, htonl((uint32_t)PRIORITY));
    mnl_attr_nest_end(chain, hook);
    add_rules(&batch, own);
    add_netfilter(&batch, NFNL_MSG_BATCH_END, true);
    return batch_send(netfilter, &batch);
}

/* The sockets are left open: closing the second would wait for the kernel's grace period. */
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
