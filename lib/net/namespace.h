/*
 * The jail's network namespace. Its only interface is loopback, so the one way out is a socket of the gate's that was
 * bound in it: a dead gate means no network.
 */
#pragma once

#include "net/address.h"

/* 198.18.0.0/15 is set aside for benchmarks, so no real host is hidden by these. */
#define JAIL_IPV4 IPV4(198, 18, 0, 1)
#define JAIL_IPV6 ((Address){{0xfd, 0x61, 0x67, 0x65, 0x6e, 0x74, [15] = 1}})
/* What a refused name resolves to: connect fails at once, but on the web ports, where the gate answers 403. */
#define REFUSAL_ADDRESS IPV4(198, 18, 0, 2)
/* Addresses that stand for one name each: 198.19.0.0/16. */
#define STAND_IN_NETWORK IPV4(198, 19, 0, 0)
enum { STAND_IN_BITS = 112 };

/* On the jail's loopback, above the range that the kernel hands out. */
enum { PROXY_PORT = 61080, REDIRECT_PORT = 61081, DNS_PORT = 53 };

typedef LIST(uint16_t) Ports;
bool ports_have(const Ports *ports, uint16_t port);
void ports_add_once(Ports *ports, uint16_t port);

enum { WEB_PORT_COUNT = 3 };
extern const uint16_t WEB_PORTS[WEB_PORT_COUNT];

/* Moves this process into a new user and network namespace, with its own ids and with loopback up. */
bool net_namespace_enter(Error *error);

/* Makes every address local. `ipv6` tells whether that family could be set up too. */
bool net_namespace_catch_addresses(bool *ipv6, Error *error);

/*
 * Sends TCP for every outside address to REDIRECT_PORT, but for the `closed` ports. Gives the netlink socket, or -1.
 * Closing that waits for an RCU grace period until one has passed, so close it late.
 */
int net_namespace_redirect(const Ports *closed, bool ipv6, Error *error);

typedef enum { NET_SUPPORT_NONE, NET_SUPPORT_ISOLATED, NET_SUPPORT_FIXED_PORTS, NET_SUPPORT_FULL } NetSupport;

/* Does all of the above for real, so call it in a process of its own. `error` tells what stopped it short of FULL. */
NetSupport net_namespace_try(Error *error);
