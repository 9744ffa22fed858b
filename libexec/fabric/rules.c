/* The nftables rules that steer a jail's connections to the relay. They grant nothing: the relays decide. */
#include <errno.h>

#include "fabric.h"
#include "net/namespace.h"
#include "net/nftables.h"

/* Our chain runs before the gate's, because only the first NAT rule that matches a connection takes effect. */
enum { PRIORITY = -110, TCP_ACKNOWLEDGMENT = 8, WHOLE = 32 };

static void match_mark(NatTable *table, uint32_t mark)
{
    nat_load_meta(table, NFT_META_MARK);
    nat_compare(table, NFT_CMP_EQ, &mark, sizeof mark);
}

/* Leaves the mark loaded. Every address of the fabric starts with the same two bytes. */
static void match_peers_mark(NatTable *table)
{
    nat_load_meta(table, NFT_META_MARK);
    nat_compare(table, NFT_CMP_EQ, &(uint32_t){htonl(FABRIC_NETWORK)}, 2);
}

/* Leaves the destination loaded. */
static void match_range(NatTable *table, Range range)
{
    const uint32_t last = range.first | (uint32_t)((UINT64_C(1) << (WHOLE - range.bits)) - 1);
    nat_load(table, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, sizeof last);
    nat_compare(table, NFT_CMP_GTE, &(uint32_t){htonl(range.first)}, sizeof last);
    nat_compare(table, NFT_CMP_LTE, &(uint32_t){htonl(last)}, sizeof last);
}

/* A connection that is older than these rules looks new to the kernel, but its packets acknowledge something. */
static void catch_range(NatTable *table, Range range, bool holds)
{
    nat_begin_rule(table);
    match_mark(table, 0);
    nat_match_tcp(table);
    nat_load(table, NFT_PAYLOAD_TRANSPORT_HEADER, TCP_ACKNOWLEDGMENT, sizeof(uint32_t));
    nat_compare(table, NFT_CMP_EQ, &(uint32_t){0}, sizeof(uint32_t));
    match_range(table, range);
    if (holds)
        nat_log_and_drop(table, HOLD_GROUP);
    else
        nat_redirect(table, FABRIC_PORT);
}

/* Translating a destination to itself counts as a match, so no later rule redirects it, not even the gate's. */
static void keep_destination(NatTable *table)
{
    nat_load(table, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, sizeof(uint32_t));
    nat_translate(table, NFT_NAT_DNAT);
}

static void exempt_own_address(NatTable *table)
{
    nat_begin_rule(table);
    match_range(table, (Range){fabric.self.address, WHOLE});
    keep_destination(table);
}

static void catch_queries(NatTable *table)
{
    nat_begin_rule(table);
    match_mark(table, 0);
    nat_load_meta(table, NFT_META_L4PROTO);
    nat_compare(table, NFT_CMP_EQ, &(uint8_t){IPPROTO_UDP}, 1);
    nat_load(table, NFT_PAYLOAD_TRANSPORT_HEADER, TCP_DESTINATION, sizeof(uint16_t));
    nat_compare(table, NFT_CMP_EQ, &(uint16_t){htons(DNS_PORT)}, sizeof(uint16_t));
    nat_load(table, NFT_PAYLOAD_NETWORK_HEADER, IPV4_DESTINATION, sizeof(uint32_t));
    nat_compare(table, NFT_CMP_EQ, &(uint32_t){htonl(INADDR_LOOPBACK)}, sizeof(uint32_t));
    nat_redirect(table, FABRIC_PORT);
}

static void add_rules(NatTable *table, const Ranges *real, bool holds)
{
    nat_begin_rule(table);
    match_mark(table, MARK_CARRY);
    nat_redirect(table, FABRIC_PORT);
    nat_begin_rule(table);
    match_peers_mark(table);
    keep_destination(table);
    if (!holds)
        exempt_own_address(table);
    catch_range(table, (Range){FABRIC_NETWORK, FABRIC_BITS}, holds);
    catch_range(table, (Range){FABRIC_SUBMITTER, WHOLE}, holds);
    if (holds) {
        FOR_EACH (range, real)
            catch_range(table, *range, true);
        exempt_own_address(table);
    }
    if (fabric.answers_names)
        catch_queries(table);
    /* A server must see the peer's address, because MPI libraries check where a connection comes from. */
    nat_begin_sources(table);
    nat_begin_rule(table);
    match_peers_mark(table);
    nat_translate(table, NFT_NAT_SNAT);
}

/*
 * The socket stays open. In the jail that the user started, the rules go with it from Linux 5.13 on, so a relay that
 * dies holds no connection up until the next one replaces it. A job would have to wait for that at its end.
 */
bool rules_set_up(const Ranges *real, bool *holds, Error *error)
{
    static const struct {
        bool is_owned, holds;
    } attempts[] = {{true, true}, {false, true}, {true, false}, {false, false}};
    const int netfilter = socket_inside(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER, 0);
    for (size_t i = 0; netfilter >= 0 && i < COUNT(attempts); i++) {
        NatTable table = {
            .name = "fabric", .family = AF_INET, .is_owned = attempts[i].is_owned, .replaces = !fabric.self.job};
        if ((attempts[i].holds && !*holds) || (attempts[i].is_owned && fabric.self.job))
            continue;
        nat_begin(&table, PRIORITY);
        add_rules(&table, real, attempts[i].holds);
        if (nat_commit(&table, netfilter)) {
            *holds = attempts[i].holds;
            return true;
        }
    }
    return fail(error, "nftables cannot redirect: %s", strerror(errno));
}
