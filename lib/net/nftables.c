#include "net/nftables.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nfnetlink.h>

#define CHAIN "output"

/* An expression: numbers by attribute, and perhaps bytes. */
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

static struct nlmsghdr *add_message(Batch *batch, uint16_t type, uint16_t flags, int family, uint16_t resource)
{
    struct nlmsghdr *request = batch_add(batch, type, flags, sizeof(struct nfgenmsg));
    *(struct nfgenmsg *)mnl_nlmsg_get_payload(request) =
        (struct nfgenmsg){.nfgen_family = (uint8_t)family, .version = NFNETLINK_V0, .res_id = htons(resource)};
    return request;
}

static struct nlmsghdr *add_creation(NatTable *table, uint16_t type)
{
    return add_message(&table->batch, NFNL_SUBSYS_NFTABLES << 8 | type, NLM_F_ACK | NLM_F_CREATE | NLM_F_APPEND,
                       table->family, 0);
}

void nat_begin(NatTable *table, int priority)
{
    add_message(&table->batch, NFNL_MSG_BATCH_BEGIN, 0, AF_UNSPEC, NFNL_SUBSYS_NFTABLES);
    mnl_attr_put_strz(add_creation(table, NFT_MSG_NEWTABLE), NFTA_TABLE_NAME, table->name);
    struct nlmsghdr *chain = add_creation(table, NFT_MSG_NEWCHAIN);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TABLE, table->name);
    mnl_attr_put_strz(chain, NFTA_CHAIN_NAME, CHAIN);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TYPE, "nat");
    struct nlattr *hook = mnl_attr_nest_start(chain, NFTA_CHAIN_HOOK);
    mnl_attr_put_u32(chain, NFTA_HOOK_HOOKNUM, htonl(NF_INET_LOCAL_OUT));
    mnl_attr_put_u32(chain, NFTA_HOOK_PRIORITY, htonl((uint32_t)priority));
    mnl_attr_nest_end(chain, hook);
}

bool nat_commit(NatTable *table, int netfilter)
{
    add_message(&table->batch, NFNL_MSG_BATCH_END, 0, AF_UNSPEC, NFNL_SUBSYS_NFTABLES);
    return batch_send(netfilter, &table->batch);
}

void nat_begin_rule(NatTable *table)
{
    struct nlmsghdr *rule = add_creation(table, NFT_MSG_NEWRULE);
    mnl_attr_put_strz(rule, NFTA_RULE_TABLE, table->name);
    mnl_attr_put_strz(rule, NFTA_RULE_CHAIN, CHAIN);
    table->steps = mnl_attr_nest_start(rule, NFTA_RULE_EXPRESSIONS);
}

static void add_step(NatTable *table, Step step)
{
    struct nlmsghdr *rule = table->batch.last;
    struct nlattr *element = mnl_attr_nest_start(rule, NFTA_LIST_ELEM);
    mnl_attr_put_strz(rule, NFTA_EXPR_NAME, step.name);
    struct nlattr *body = mnl_attr_nest_start(rule, NFTA_EXPR_DATA);
    for (size_t i = 0; i < COUNT(step.numbers) && step.numbers[i].type; i++)
        mnl_attr_put_u32(rule, step.numbers[i].type, htonl(step.numbers[i].value));
    if (step.data) {
        struct nlattr *data = mnl_attr_nest_start(rule, step.data_type);
        mnl_attr_put(rule, NFTA_DATA_VALUE, step.size, step.data);
        mnl_attr_nest_end(rule, data);
    }
    mnl_attr_nest_end(rule, body);
    mnl_attr_nest_end(rule, element);
}

void nat_load_meta(NatTable *table, uint32_t key)
{
    add_step(table, (Step){.name = "meta", .numbers = {{NFTA_META_DREG, NFT_REG_1}, {NFTA_META_KEY, key}}});
}

void nat_load(NatTable *table, uint32_t header, uint32_t offset, uint32_t size)
{
    add_step(table, (Step){.name = "payload",
                           .numbers = {{NFTA_PAYLOAD_DREG, NFT_REG_1},
                                       {NFTA_PAYLOAD_BASE, header},
                                       {NFTA_PAYLOAD_OFFSET, offset},
                                       {NFTA_PAYLOAD_LEN, size}}});
}

void nat_compare(NatTable *table, uint32_t relation, const void *bytes, size_t size)
{
    add_step(table, (Step){"cmp", {{NFTA_CMP_SREG, NFT_REG_1}, {NFTA_CMP_OP, relation}}, NFTA_CMP_DATA, bytes, size});
}

void nat_match_tcp(NatTable *table)
{
    nat_load_meta(table, NFT_META_L4PROTO);
    nat_compare(table, NFT_CMP_EQ, &(uint8_t){IPPROTO_TCP}, 1);
}

/* Loads `bytes` into the register, where the rule's last step expects its argument. */
static void end_rule(NatTable *table, const void *bytes, size_t size, Step last)
{
    add_step(table, (Step){"immediate", {{NFTA_IMMEDIATE_DREG, NFT_REG_1}}, NFTA_IMMEDIATE_DATA, bytes, size});
    add_step(table, last);
    mnl_attr_nest_end(table->batch.last, table->steps);
}

void nat_redirect(NatTable *table, uint16_t port)
{
    end_rule(table, &(uint16_t){htons(port)}, sizeof port,
             (Step){.name = "redir", .numbers = {{NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1}}});
}

void nat_send_to(NatTable *table, in_addr_t address)
{
    end_rule(table, &address, sizeof address,
             (Step){.name = "nat",
                    .numbers = {{NFTA_NAT_TYPE, NFT_NAT_DNAT},
                                {NFTA_NAT_FAMILY, AF_INET},
                                {NFTA_NAT_REG_ADDR_MIN, NFT_REG_1}}});
}
