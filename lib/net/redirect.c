/* The jail's nftables rules. They only steer connections to the gate, which decides: without them nothing leaves. */
#include <errno.h>
#include <string.h>

#include "net/namespace.h"
#include "net/nftables.h"

/* A rule holds at most 128 expressions. The gate itself refuses any further closed ports. */
enum { CLOSED_PORTS_MAX = 100 };
enum { PRIORITY = -100 };

/* Starts a rule that matches TCP, and leaves the destination port loaded. */
static void begin_rule(NatTable *table)
{
    nat_begin_rule(table);
    nat_match_tcp(table);
    nat_load(table, NFT_PAYLOAD_TRANSPORT_HEADER, TCP_DESTINATION, sizeof(uint16_t));
}

static void compare_port(NatTable *table, uint32_t relation, uint16_t port)
{
    nat_compare(table, relation, &(uint16_t){htons(port)}, sizeof port);
}

static void add_outside_rule(NatTable *table, const Ports *closed)
{
    begin_rule(table);
    for (size_t i = 0; i < closed->count && i < CLOSED_PORTS_MAX; i++)
        compare_port(table, NFT_CMP_NEQ, closed->items[i]);
    if (table->family == AF_INET) {
        nat_load(table, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, 4);
        nat_compare(table, NFT_CMP_NEQ, JAIL_IPV4.bytes + IPV4_OFFSET, 4);
        nat_compare(table, NFT_CMP_NEQ, REFUSAL_ADDRESS.bytes + IPV4_OFFSET, 4);
        nat_compare(table, NFT_CMP_NEQ, IPV4_LOOPBACK.bytes + IPV4_OFFSET, 1);
    } else {
        nat_load(table, NFT_PAYLOAD_NETWORK_HEADER, IPV6_DESTINATION, sizeof(Address));
        nat_compare(table, NFT_CMP_NEQ, JAIL_IPV6.bytes, sizeof(Address));
        nat_compare(table, NFT_CMP_NEQ, IPV6_LOOPBACK.bytes, sizeof(Address));
    }
    nat_redirect(table, REDIRECT_PORT);
}

static void add_refusal_rule(NatTable *table, uint16_t port)
{
    begin_rule(table);
    compare_port(table, NFT_CMP_EQ, port);
    nat_load(table, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, 4);
    nat_compare(table, NFT_CMP_EQ, REFUSAL_ADDRESS.bytes + IPV4_OFFSET, 4);
    nat_redirect(table, REDIRECT_PORT);
}

/* One table for each family, because the "inet" family has no NAT before Linux 5.2. */
bool net_redirect(int netfilter, int family, const Ports *closed, Error *error)
{
    NatTable table = {.name = "gate", .family = family};
    nat_begin(&table, PRIORITY);
    add_outside_rule(&table, closed);
    for (size_t i = 0; family == AF_INET && i < WEB_PORT_COUNT; i++)
        add_refusal_rule(&table, WEB_PORTS[i]);
    return nat_commit(&table, netfilter) || fail(error, "nftables cannot redirect: %s", strerror(errno));
}
