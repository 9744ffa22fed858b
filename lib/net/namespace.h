/*
 * The jail's network namespace. Its only interface is loopback, so the only way out is through the gate's sockets,
 * which are bound inside it. If the gate dies, the jail has no network.
 */
#pragma once

#include "net/address.h"

/* 198.18.0.0/15 is set aside for benchmarks, so no real host is hidden by these. */
#define JAIL_IPV4 IPV4(198, 18, 0, 1)
#define JAIL_IPV6 ((Address){{0xfd, 0x61, 0x67, 0x65, 0x6e, 0x74, [15] = 1}})
/* A refused name resolves to this. Connecting to it fails at once, except on web ports, where the gate answers 403. */
#define REFUSAL_ADDRESS IPV4(198, 18, 0, 2)
/* Addresses that stand for one name each: 198.19.0.0/16. */
#define STAND_IN_NETWORK IPV4(198, 19, 0, 0)
enum { STAND_IN_BITS = 112 };

/* On the jail's loopback, above the range that the kernel hands out. */
enum { PROXY_PORT = 61080, REDIRECT_PORT = 61081, DNS_PORT = 53 };

/*
 * These work on the namespace that their netlink socket was made in, so that its owner can set it up from outside
 * while the jail is being built. `route` is NETLINK_ROUTE and `netfilter` is NETLINK_NETFILTER.
 */
bool net_raise_loopback(int route, Error *error);
/* Gives the jail its address of that family, and makes every other one local too. */
bool net_catch_addresses(int route, Address own, Error *error);
/* Redirects TCP for every outside address of that family to REDIRECT_PORT, except on the `closed` ports. */
bool net_redirect(int netfilter, int family, const Ports *closed, Error *error);

/* Moves this process, for good, into the network namespace of that socket. False with errno. */
bool net_join(int socket);
