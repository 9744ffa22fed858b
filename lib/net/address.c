#include "net/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum { LABEL_MAX = 63, IPV4_BITS_BEFORE = IPV4_OFFSET * 8 };

Address address_of_bytes(const void *bytes, size_t size)
{
    Address address = IPV4(0, 0, 0, 0);
    memcpy(address.bytes + sizeof address.bytes - size, bytes, size);
    return address;
}

bool address_parse(const char *text, Address *address)
{
    *address = IPV4(0, 0, 0, 0);
    return inet_pton(AF_INET, text, address->bytes + IPV4_OFFSET) == 1 ||
           inet_pton(AF_INET6, text, address->bytes) == 1;
}

const char *address_text(Address address, char out[INET6_ADDRSTRLEN])
{
    if (address_is_ipv4(address))
        return inet_ntop(AF_INET, address.bytes + IPV4_OFFSET, out, INET6_ADDRSTRLEN);
    return inet_ntop(AF_INET6, address.bytes, out, INET6_ADDRSTRLEN);
}

bool address_equal(Address a, Address b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

bool address_is_ipv4(Address address)
{
    return memcmp(address.bytes, IPV4_LOOPBACK.bytes, IPV4_OFFSET) == 0;
}

bool address_is_loopback(Address address)
{
    return address_within(address, IPV4(127, 0, 0, 0), IPV4_BITS_BEFORE + 8) || address_equal(address, IPV6_LOOPBACK);
}

bool address_is_private(Address address)
{
    return address_within(address, IPV4(10, 0, 0, 0), IPV4_BITS_BEFORE + 8) ||
           address_within(address, IPV4(172, 16, 0, 0), IPV4_BITS_BEFORE + 12) ||
           address_within(address, IPV4(192, 168, 0, 0), IPV4_BITS_BEFORE + 16) ||
           address_within(address, IPV4(100, 64, 0, 0), IPV4_BITS_BEFORE + 10) ||
           address_within(address, (Address){{0xfc}}, 7);
}

Address address_masked(Address address, unsigned bits)
{
    for (unsigned i = bits / 8; i < sizeof address.bytes; i++)
        address.bytes[i] &= i == bits / 8 ? (uint8_t)(0xff00 >> bits % 8) : 0;
    return address;
}

bool address_within(Address address, Address network, unsigned bits)
{
    return address_is_ipv4(address) == address_is_ipv4(network) &&
           address_equal(address_masked(address, bits), network);
}

bool address_embedded(Address address, Address *inner)
{
    static const struct {
        Address network;
        unsigned bits, offset;
    } carriers[] = {
        {{{0x00, 0x64, 0xff, 0x9b}}, 96, IPV4_OFFSET},
        {{{0x00, 0x64, 0xff, 0x9b, 0x00, 0x01}}, 48, IPV4_OFFSET},
        {{{0x20, 0x02}}, 16, 2},
        {{{0}}, 96, IPV4_OFFSET},
    };
    for (size_t i = 0; i < COUNT(carriers) && !address_is_loopback(address); i++) {
        if (address_within(address, carriers[i].network, carriers[i].bits)) {
            *inner = address_of_bytes(address.bytes + carriers[i].offset, 4);
            return true;
        }
    }
    return false;
}

SocketAddress socket_address(Address address, uint16_t port)
{
    SocketAddress socket = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    if (address_is_ipv4(address)) {
        socket.v4.sin_family = AF_INET;
        memcpy(&socket.v4.sin_addr, address.bytes + IPV4_OFFSET, sizeof socket.v4.sin_addr);
    } else {
        memcpy(&socket.v6.sin6_addr, address.bytes, sizeof address.bytes);
    }
    return socket;
}

socklen_t socket_address_size(const SocketAddress *socket)
{
    return socket->any.sa_family == AF_INET ? sizeof socket->v4 : sizeof socket->v6;
}

Address socket_address_host(const SocketAddress *socket)
{
    if (socket->any.sa_family == AF_INET)
        return address_of_bytes(&socket->v4.sin_addr, sizeof socket->v4.sin_addr);
    return address_of_bytes(&socket->v6.sin6_addr, sizeof socket->v6.sin6_addr);
}

uint16_t socket_address_port(const SocketAddress *socket)
{
    return ntohs(socket->any.sa_family == AF_INET ? socket->v4.sin_port : socket->v6.sin6_port);
}

static bool is_label_character(char c, const char *extra)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_' || (c && strchr(extra, c));
}

bool host_name_tidy(const char *text, size_t length, const char *extra, char out[HOST_NAME_SIZE])
{
    if (length && text[length - 1] == '.')
        length--;
    if (length >= HOST_NAME_SIZE)
        return false;
    size_t label = 0;
    for (size_t i = 0; i < length; i++) {
        out[i] = text[i] >= 'A' && text[i] <= 'Z' ? (char)(text[i] - 'A' + 'a') : text[i];
        if (out[i] == '.' ? label == 0 : !is_label_character(out[i], extra) || label == LABEL_MAX)
            return false;
        label = out[i] == '.' ? 0 : label + 1;
    }
    out[length] = '\0';
    return label > 0;
}

bool port_parse(const char *text, uint16_t *port)
{
    uint64_t value = 0;
    if (!parse_unsigned(text, UINT16_MAX, &value) || value == 0)
        return false;
    *port = (uint16_t)value;
    return true;
}

bool ports_have(const Ports *ports, uint16_t port)
{
    FOR_EACH (each, ports)
        if (*each == port)
            return true;
    return false;
}

void ports_add_once(Ports *ports, uint16_t port)
{
    if (!ports_have(ports, port))
        PUSH(ports, port);
}

char *host_port_split(const char *text, uint16_t *port)
{
    *port = 0;
    if (*text == '[') {
        const char *end = strchr(text, ']');
        if (!end || !memchr(text, ':', end - text) || (end[1] && (end[1] != ':' || !port_parse(end + 2, port))))
            return NULL;
        return xstrndup(text + 1, end - text - 1);
    }
    const char *colon = strrchr(text, ':'), *slash = strchr(text, '/');
    if (!colon || (colon != strchr(text, ':') && (!slash || colon < slash)))
        return xstrdup(text);
    return port_parse(colon + 1, port) ? xstrndup(text, colon - text) : NULL;
}

Target target_named(const char *name, uint16_t port)
{
    Target target = {.port = port};
    memcpy(target.name, name, strnlen(name, sizeof target.name - 1));
    return target;
}

Target target_at(Address address, uint16_t port)
{
    return (Target){.address = address, .has_address = true, .port = port};
}

bool target_set_host(Target *target, const char *text, size_t length)
{
    char name[HOST_NAME_SIZE];
    struct in_addr odd_spelling;
    if (!host_name_tidy(text, length, ":", name))
        return false;
    target->name[0] = '\0';
    target->has_address = true;
    if (strchr(name, ':'))
        return address_parse(name, &target->address);
    if (inet_aton(name, &odd_spelling)) {
        target->address = address_of_bytes(&odd_spelling, sizeof odd_spelling);
        return true;
    }
    target->has_address = false;
    memcpy(target->name, name, strlen(name) + 1);
    return true;
}

bool target_parse(const char *text, Target *target)
{
    *target = (Target){.udp = ends_with(text, "/udp")};
    AUTO_FREE char *rest = xstrndup(text, strlen(text) - (target->udp ? strlen("/udp") : 0));
    AUTO_FREE char *host = host_port_split(rest, &target->port);
    return host && target_set_host(target, host, strlen(host));
}

const char *target_text(const Target *target, char out[TARGET_TEXT_SIZE])
{
    char address[INET6_ADDRSTRLEN];
    const char *host = *target->name ? target->name : address_text(target->address, address);
    const bool brackets = strchr(host, ':');
    if (target->port)
        snprintf(out, TARGET_TEXT_SIZE, "%s%s%s:%u%s", brackets ? "[" : "", host, brackets ? "]" : "", target->port,
                 target->udp ? "/udp" : "");
    else
        snprintf(out, TARGET_TEXT_SIZE, "%s", host);
    return out;
}

const uint16_t WEB_PORTS[WEB_PORT_COUNT] = {80, 8000, 8080};

bool is_web_port(uint16_t port)
{
    for (size_t i = 0; i < WEB_PORT_COUNT; i++)
        if (WEB_PORTS[i] == port)
            return true;
    return false;
}
