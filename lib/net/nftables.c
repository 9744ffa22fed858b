#include "net/nftables.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nfnetlink.h>

/* The first is NFT_TABLE_F_OWNER, which older headers lack. */
enum { TABLE_IS_OWNED = 2, SOURCE_PRIORITY = 100 };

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

static void begin_chain(NatTable *table, const char *name, uint32_t hook_number, int priority)
{
    struct nlmsghdr *chain = add_creation(table, NFT_MSG_NEWCHAIN);
    table->chain = name;
    mnl_attr_put_strz(chain, NFTA_CHAIN_TABLE, table->name);
    mnl_attr_put_strz(chain, NFTA_CHAIN_NAME, name);
    mnl_attr_put_strz(chain, NFTA_CHAIN_TYPE, "nat");
    struct nlattr *hook = mnl_attr_nest_start(chain, NFTA_CHAIN_HOOK);
    mnl_attr_put_u32(chain, NFTA_HOOK_HOOKNUM, htonl(hook_number));
    mnl_attr_put_u32(chain, NFTA_HOOK_PRIORITY, htonl((uint32_t)priority));
    mnl_attr_nest_end(chain, hook);
}

/* Removing a table fails unless it exists, so it is made first. An owned one never outlives its maker. */
void nat_begin(NatTable *table, int priority)
{
    add_message(&table->batch, NFNL_MSG_BATCH_BEGIN, 0, AF_UNSPEC, NFNL_SUBSYS_NFTABLES);
    if (table->replaces && !table->is_owned) {
        mnl_attr_put_strz(add_creation(table, NFT_MSG_NEWTABLE), NFTA_TABLE_NAME, table->name);
        mnl_attr_put_strz(
            add_message(&table->batch, NFNL_SUBSYS_NFTABLES << 8 | NFT_MSG_DELTABLE, NLM_F_ACK, table->family, 0),
            NFTA_TABLE_NAME, table->name);
    }
    struct nlmsghdr *creation = add_creation(table, NFT_MSG_NEWTABLE);
    mnl_attr_put_strz(creation, NFTA_TABLE_NAME, table->name);
    mnl_attr_put_u32(creation, NFTA_TABLE_FLAGS, htonl(table->is_owned ? TABLE_IS_OWNED : 0));
    begin_chain(table, "output", NF_INET_LOCAL_OUT, priority);
}

void nat_begin_sources(NatTable *table)
{
    begin_chain(table, "postrouting", NF_INET_POST_ROUTING, SOURCE_PRIORITY);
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
    mnl_attr_put_strz(rule, NFTA_RULE_CHAIN, table->chain);
    table->steps = mnl_attr_nest_start(rule, NFTA_RULE_EXPRESSIONS);
}

typedef struct {
    struct nlattr *element, *body;
} OpenStep;

static OpenStep begin_step(struct nlmsghdr *rule, const char *name)
{
    struct nlattr *element = mnl_attr_nest_start(rule, NFTA_LIST_ELEM);
    mnl_attr_put_strz(rule, NFTA_EXPR_NAME, name);
    return (OpenStep){element, mnl_attr_nest_start(rule, NFTA_EXPR_DATA)};
}

static void end_step(struct nlmsghdr *rule, OpenStep step)
{
    mnl_attr_nest_end(rule, step.body);
    mnl_attr_nest_end(rule, step.element);
}

static void add_step(NatTable *table, Step step)
{
    struct nlmsghdr *rule = table->batch.last;
    const OpenStep open = begin_step(rule, step.name);
    for (size_t i = 0; i < COUNT(step.numbers) && step.numbers[i].type; i++)
        mnl_attr_put_u32(rule, step.numbers[i].type, htonl(step.numbers[i].value));
    if (step.data) {
        struct nlattr *data = mnl_attr_nest_start(rule, step.data_type);
        mnl_attr_put(rule, NFTA_DATA_VALUE, step.size, step.data);
        mnl_attr_nest_end(rule, data);
    }
    end_step(rule, open);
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

void nat_redirect(NatTable *table, uint16_t port)
{
    add_step(table, (Step){"immediate",
                           {{NFTA_IMMEDIATE_DREG, NFT_REG_1}},
                           NFTA_IMMEDIATE_DATA,
                           &(uint16_t){htons(port)},
                           sizeof port});
    add_step(table, (Step){.name = "redir", .numbers = {{NFTA_REDIR_REG_PROTO_MIN, NFT_REG_1}}});
    mnl_attr_nest_end(table->batch.last, table->steps);
}

void nat_translate(NatTable *table, uint32_t type)
{
    add_step(table, (Step){.name = "nat",
                           .numbers = {
                               {NFTA_NAT_TYPE, type}, {NFTA_NAT_FAMILY, AF_INET}, {NFTA_NAT_REG_ADDR_MIN, NFT_REG_1}}});
    mnl_attr_nest_end(table->batch.last, table->steps);
}

void nat_log_and_drop(NatTable *table, uint16_t group)
{
    struct nlmsghdr *rule = table->batch.last;
    const OpenStep log = begin_step(rule, "log");
    mnl_attr_put_u16(rule, NFTA_LOG_GROUP, htons(group));
    end_step(rule, log);
    const OpenStep drop = begin_step(rule, "immediate");
    mnl_attr_put_u32(rule, NFTA_IMMEDIATE_DREG, htonl(NFT_REG_VERDICT));
    struct nlattr *data = mnl_attr_nest_start(rule, NFTA_IMMEDIATE_DATA);
    struct nlattr *verdict = mnl_attr_nest_start(rule, NFTA_DATA_VERDICT);
    mnl_attr_put_u32(rule, NFTA_VERDICT_CODE, htonl(NF_DROP));
    mnl_attr_nest_end(rule, verdict);
    mnl_attr_nest_end(rule, data);
    end_step(rule, drop);
    mnl_attr_nest_end(rule, table->steps);
}
