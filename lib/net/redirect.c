/* The jail's nftables rules. They only steer connections to the gate, which decides: without them nothing leaves. */
#include <netinet/in.h> /* before the kernel's headers, which then leave out what it defines */

#include <errno.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>
#include <string.h>

#include "net/namespace.h"
#include "net/netlink.h"

#define TABLE "gate"
#define CHAIN "output"

/* A rule holds at most 128 expressions. The gate itself refuses any further closed ports. */
enum { CLOSED_PORTS_MAX = 100 };
enum { NAT_PRIORITY = -100, IPV4_DESTINATION = 16, IPV6_DESTINATION = 24, TCP_DESTINATION = 2 };

typedef struct {
    struct nlattr *outer, *inner;
} Expression;

static struct nlmsghdr *add_message(Batch *batch, uint16_t type, uint16_t flags, int family, uint16_t resource)
{
    struct nlmsghdr *request = batch_add(batch, type, flags, sizeof(struct nfgenmsg));
    *(struct nfgenmsg *)mnl_nlmsg_get_payload(request) =
        (struct nfgenmsg){.nfgen_family = (uint8_t)family, .version = NFNETLINK_V0, .res_id = htons(resource)};
    return request;
}

static struct nlmsghdr *add_creation(Batch *batch, uint16_t type, int family)
{
    return add_message(batch, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_ACK | NLM_F_CREATE | NLM_F_APPEND, family, 0);
}

static void put_number(struct nlmsghdr *request, uint16_t type, uint32_t value)
{
    mnl_attr_put_u32(request, type, htonl(value));
}

static void put_data(struct nlmsghdr *rule, uint16_t type, const void *bytes, size_t size)
{
    struct nlattr *data = mnl_attr_nest_start(rule, type);
    mnl_attr_put(rule, NFTA_DATA_VALUE, size, bytes);
    mnl_attr_nest_end(rule, data);
}

static Expression begin_expression(struct nlmsghdr *rule, const char *name)
{
    Expression expression = {.outer = mnl_attr_nest_start(rule, NFTA_LIST_ELEM)};
    mnl_attr_put_strz(rule, NFTA_EXPR_NAME, name);
    expression.inner = mnl_attr_nest_start(rule, NFTA_EXPR_DATA);
    return expression;
}

static void end_expression(struct nlmsghdr *rule, Expression expression)
{
    mnl_attr_nest_end(rule, expression.inner);
    mnl_attr_nest_end(rule, expression.outer);
}

static void load(struct nlmsghdr *rule, uint32_t header, uint32_t offset, uint32_t size)
{
    const Expression payload = begin_expression(rule, "payload");
    put_number(rule, NFTA_PAYLOAD_DREG, NFT_REG_1);
    put_number(rule, NFTA_PAYLOAD_BASE, header);
    put_number(rule, NFTA_PAYLOAD_OFFSET, offset);
    put_number(rule, NFTA_PAYLOAD_LEN, size);
    end_expression(rule, payload);
}

static void compare(struct nlmsghdr *rule, uint32_t operation, const void *bytes, size_t size)
{
    const Expression comparison = begin_expression(rule, "cmp");
    put_number(rule, NFTA_CMP_SREG, NFT_REG_1);
    put_number(rule, NFTA_CMP_OP, operation);
    put_data(rule, NFTA_CMP_DATA, bytes, size);
    end_expression(rule, comparison);
}

static void compare_port(struct nlmsghdr *rule, uint32_t operation, uint16_t port)
{
    compare(rule, operation, &(uint16_t){htons(port)}, sizeof port);
}

/* Starts a rule that matches TCP, and leaves the destination port loaded. */
static struct nlattr *begin_rule(Batch *batch, int family)
{
    struct nlmsghdr *rule = add_creation(batch, NFT_MSG_NEWRULE, family);
    mnl_attr_put_strz(rule, NFTA_RULE_TABLE, TABLE);
    mnl_attr_put_strz(rule, NFTA_RULE_CHAIN, CHAIN);
    struct nlattr *expressions = mnl_attr_nest_start(rule, NFTA_RULE_EXPRESSIONS);
    const Expression meta = begin_expression(rule, "meta");
    put_number(rule, NFTA_META_DREG, NFT_REG_1);
    put_number(rule, NFTA_META_KEY, NFT_META_L4PROTO);
    end_expression(rule, meta);
    compare(rule, NFT_CMP_EQ, &(uint8_t){IPPROTO_TCP}, 1);
    load(rule, NFT_PAYLOAD_TRANSPORT_HEADER, TCP_DESTINATION, sizeof(uint16_t));
    return expressions;
}

static void end_with_redirect(struct nlmsghdr *rule, struct nlattr *expressions)
{
    const Expression port = begin_expression(rule, "immediate");
    put_number(rule, NFTA_IMMEDIATE_DREG, NFT_REG_1);
    put_data(rule, NFTA_IMMEDIATE_DATA, &(uint16_t){htons(REDIRECT_PORT)}, sizeof(uint16_t));
    end_expression(rule, port);
    const Expression redirect = begin_expression(rule, "redir");
    put_number(rule, NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1);
    end_expression(rule, redirect);
    mnl_attr_nest_end(rule, expressions);
}

static void add_chain(Batch *batch, int family)
{
    mnl_attr_put_strz(add_creation(batch, NFT_MSG_NEWTABLE, family), NFTA_TABLE_NAME, TABLE);
    struct nlmsghdr *chain = add_creation(batch, NFT_MSG_NEWCHAIN, family);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TABLE, TABLE);
    mnl_attr_put_strz(chain, NFTA_CHAIN_NAME, CHAIN);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TYPE, "nat");
    struct nlattr *hook = mnl_attr_nest_start(chain, NFTA_CHAIN_HOOK);
    put_number(chain, NFTA_HOOK_HOOKNUM, NF_INET_LOCAL_OUT);
    put_number(chain, NFTA_HOOK_PRIORITY, (uint32_t)NAT_PRIORITY);
    mnl_attr_nest_end(chain, hook);
}

static void add_outside_rule(Batch *batch, int family, const Ports *closed)
{
    struct nlattr *expressions = begin_rule(batch, family);
    struct nlmsghdr *rule = batch->last;
    for (size_t i = 0; i < closed->count && i < CLOSED_PORTS_MAX; i++)
        compare_port(rule, NFT_CMP_NEQ, closed->items[i]);
    if (family == AF_INET) {
        load(rule, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, 4);
        compare(rule, NFT_CMP_NEQ, JAIL_IPV4.bytes + IPV4_OFFSET, 4);
        compare(rule, NFT_CMP_NEQ, REFUSAL_ADDRESS.bytes + IPV4_OFFSET, 4);
        compare(rule, NFT_CMP_NEQ, IPV4_LOOPBACK.bytes + IPV4_OFFSET, 1);
    } else {
        load(rule, NFT_PAYLOAD_NETWORK_HEADER, IPV6_DESTINATION, sizeof(Address));
        compare(rule, NFT_CMP_NEQ, JAIL_IPV6.bytes, sizeof(Address));
        compare(rule, NFT_CMP_NEQ, IPV6_LOOPBACK.bytes, sizeof(Address));
    }
    end_with_redirect(rule, expressions);
}

static void add_refusal_rule(Batch *batch, uint16_t port)
{
    struct nlattr *expressions = begin_rule(batch, AF_INET);
    compare_port(batch->last, NFT_CMP_EQ, port);
    load(batch->last, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, 4);
    compare(batch->last, NFT_CMP_EQ, REFUSAL_ADDRESS.bytes + IPV4_OFFSET, 4);
    end_with_redirect(batch->last, expressions);
}

/* One table for each family, because the "inet" family has no NAT before Linux 5.2. */
bool net_redirect(int netfilter, int family, const Ports *closed, Error *error)
{
    Batch batch = {0};
    add_message(&batch, NFNL_MSG_BATCH_BEGIN, 0, AF_UNSPEC, NFNL_SUBSYS_NFTABLES);
    add_chain(&batch, family);
    add_outside_rule(&batch, family, closed);
    for (size_t i = 0; family == AF_INET && i < WEB_PORT_COUNT; i++)
        add_refusal_rule(&batch, WEB_PORTS[i]);
    add_message(&batch, NFNL_MSG_BATCH_END, 0, AF_UNSPEC, NFNL_SUBSYS_NFTABLES);
    return batch_send(netfilter, &batch) || fail(error, "nftables cannot redirect: %s", strerror(errno));
}
