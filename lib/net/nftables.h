/* Builds a table that translates outgoing connections. Each rule is a list of steps on one register. */
#pragma once

#include <netinet/in.h> /* before the kernel's headers, which then leave out what it defines */

#include <linux/netfilter/nf_tables.h>

#include "net/netlink.h"

enum { IPV4_DESTINATION = 16, IPV6_DESTINATION = 24, TCP_DESTINATION = 2 };

typedef struct {
    const char *name;
    int family;
    bool is_owned; /* it goes when the socket that made it is closed; needs Linux 5.13 */
    bool replaces; /* an earlier table of that name is removed */
    const char *chain;
    Batch batch;
    struct nlattr *steps; /* of the rule that is being built */
} NatTable;

/* Begins the chain that changes destinations. Of several tables, the one with the lowest priority comes first. */
void nat_begin(NatTable *table, int priority);
/* Later rules go into a chain that changes source addresses. */
void nat_begin_sources(NatTable *table);
/* False with errno. */
bool nat_commit(NatTable *table, int netfilter);

void nat_begin_rule(NatTable *table);
void nat_load_meta(NatTable *table, uint32_t key);
void nat_load(NatTable *table, uint32_t header, uint32_t offset, uint32_t size);
/* With the first `size` bytes of what was loaded last. */
void nat_compare(NatTable *table, uint32_t relation, const void *bytes, size_t size);
void nat_match_tcp(NatTable *table);

/* Each of these ends the rule. */
void nat_redirect(NatTable *table, uint16_t port);
/* To the IPv4 address that was loaded last. `type` is NFT_NAT_SNAT or NFT_NAT_DNAT. */
void nat_translate(NatTable *table, uint32_t type);
/* Hands the packet to the process that listens to that group of nfnetlink_log. */
void nat_log_and_drop(NatTable *table, uint16_t group);
