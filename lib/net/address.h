/* IP addresses, host names and the destinations that they make. Nothing here uses the network. */
#pragma once

#include <netinet/in.h>

#include "base/text.h"

/* IPv4 is stored in its mapped form, ::ffff:a.b.c.d, so that a rule cannot be bypassed by using the other spelling. */
typedef struct {
    uint8_t bytes[16];
} Address;

#define IPV4(a, b, c, d) ((Address){{[10] = 0xff, 0xff, a, b, c, d}})
#define IPV4_LOOPBACK IPV4(127, 0, 0, 1)
/* What the host's own name resolves to in a jail. */
#define OWN_ADDRESS IPV4(127, 0, 1, 1)
#define OWN_ADDRESS_TEXT "127.0.1.1"
#define IPV6_LOOPBACK ((Address){{[15] = 1}})

enum { ADDRESS_BITS = 128, IPV4_OFFSET = 12, HOST_NAME_SIZE = 254 };

bool address_parse(const char *text, Address *address);
const char *address_text(Address address, char out[INET6_ADDRSTRLEN]);
/* From the 4 or 16 bytes of a packet. */
Address address_of_bytes(const void *bytes, size_t size);
bool address_equal(Address a, Address b);
bool address_is_ipv4(Address address);
bool address_is_loopback(Address address);
/* RFC 1918, CGNAT or a unique local address. */
bool address_is_private(Address address);
/* `bits` counts from the start of all 128. */
Address address_masked(Address address, unsigned bits);
bool address_within(Address address, Address network, unsigned bits);
/* The IPv4 address that a NAT64, 6to4 or IPv4-compatible one leads to. */
bool address_embedded(Address address, Address *inner);

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

SocketAddress socket_address(Address address, uint16_t port);
socklen_t socket_address_size(const SocketAddress *socket);
Address socket_address_host(const SocketAddress *socket);
uint16_t socket_address_port(const SocketAddress *socket);

/* Lower case, with no final dot. False unless it is labels of letters, digits, '-', '_' and any of `extra`. */
bool host_name_tidy(const char *text, size_t length, const char *extra, char out[HOST_NAME_SIZE]);

/* 1 to 65535. */
bool port_parse(const char *text, uint16_t *port);

typedef LIST(uint16_t) Ports;
bool ports_have(const Ports *ports, uint16_t port);
void ports_add_once(Ports *ports, uint16_t port);

/* Splits HOST, HOST:PORT, [V6], [V6]:PORT or a bare V6. The caller frees. NULL if malformed; `port` is 0 if absent. */
char *host_port_split(const char *text, uint16_t *port);

/* A destination. Its name, its address or its port may be unknown. */
typedef struct {
    char name[HOST_NAME_SIZE]; /* empty for a bare address */
    Address address;
    bool has_address;
    uint16_t port; /* 0 when none is known */
    bool udp;
} Target;

/* `name` must already be in the form that host_name_tidy gives. */
Target target_named(const char *name, uint16_t port);
Target target_at(Address address, uint16_t port);
/* Sets the name or the address. Every spelling that a resolver takes for an address (0x7f.1) counts as one. */
bool target_set_host(Target *target, const char *text, size_t length);
/* HOST[:PORT][/udp] */
bool target_parse(const char *text, Target *target);

static inline bool has_host(const Target *target)
{
    return *target->name || target->has_address;
}

/* Whether both have the same name or, having none, the same address. */
static inline bool same_host(const Target *a, const Target *b)
{
    return equal(a->name, b->name) && (*a->name || address_equal(a->address, b->address));
}

enum { HTTP_PORT = 80, HTTPS_PORT = 443 };

enum { TARGET_TEXT_SIZE = HOST_NAME_SIZE + sizeof "[]:65535/udp" };
/* Formats the target as a network rule would spell it, by name if it has one. */
const char *target_text(const Target *target, char out[TARGET_TEXT_SIZE]);

/* The usual ports of plain HTTP. */
enum { WEB_PORT_COUNT = 3 };
extern const uint16_t WEB_PORTS[WEB_PORT_COUNT];
bool is_web_port(uint16_t port);
