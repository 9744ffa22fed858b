#include "net/rule.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

static bool made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool parse_network(char *host, NetPattern *pattern, Error *error)
{
    char *slash = strchr(host, '/');
    if (slash)
        *slash = '\0';
    if (!address_parse(host, &pattern->network)) {
        if (slash && !made_of(host, DIGITS ".") && !strchr(host, ':'))
            return fail(error, "a URL path cannot be enforced; name the host alone, %s", host);
        return fail(error, "%s is not an address; write a range as in 192.0.2.0/24", host);
    }
    const unsigned width = strchr(host, ':') ? ADDRESS_BITS : 32;
    uint64_t bits = width;
    if (slash && !parse_unsigned(slash + 1, width, &bits))
        return fail(error, "after an address, / takes a prefix length from 0 to %u; a URL path cannot be enforced",
                    width);
    pattern->kind = MATCH_NETWORK;
    pattern->bits = (unsigned)bits + ADDRESS_BITS - width;
    pattern->network = address_masked(pattern->network, pattern->bits);
    return true;
}

static bool parse_name(const char *host, NetPattern *pattern, Error *error)
{
    char name[HOST_NAME_SIZE];
    Target literal = {0};
    if (!host_name_tidy(host, strlen(host), "*?", name))
        return fail(error, "a host name is letters, digits, - and _ between dots, with * as a wildcard, as in "
                           "*.example.org");
    if (target_set_host(&literal, name, strlen(name)) && literal.has_address)
        return fail(error, "write an address as four decimal numbers, as in 192.0.2.1");
    if (made_of(name, "*"))
        return true;
    pattern->kind = strpbrk(name, "*?") ? MATCH_GLOB : MATCH_NAME;
    pattern->name = xstrdup(name);
    return true;
}

static bool parse_host_and_port(const char *text, NetPattern *pattern, Error *error)
{
    if (strstr(text, "://"))
        return fail(error, "a URL cannot be enforced; write HOST or HOST:PORT");
    if (made_of(text, DIGITS))
        return port_parse(text, &pattern->port) || fail(error, "a port is a number from 1 to 65535");
    AUTO_FREE char *host = host_port_split(text, &pattern->port);
    if (!host)
        return fail(error, "write HOST:PORT or [IPV6]:PORT, with a port from 1 to 65535 and no URL path");
    if (strpbrk(host, "/:") || (made_of(host, DIGITS ".*") && strpbrk(host, DIGITS)))
        return parse_network(host, pattern, error);
    return parse_name(host, pattern, error);
}

bool net_pattern_parse(const char *text, bool exception, NetPattern *pattern, Error *error)
{
    *pattern = (NetPattern){.udp = ends_with(text, "/udp")};
    AUTO_FREE char *rest = xstrndup(text, strlen(text) - (pattern->udp ? strlen("/udp") : 0));
    bool good = parse_host_and_port(rest, pattern, error);
    if (good && pattern->udp && !exception)
        good = fail(error, "UDP is blocked already; /udp belongs in NETWORK_BLOCKLIST_EXCEPT");
    if (good && pattern->udp && !pattern->port)
        good = fail(error, "/udp needs a port, as in time.example.org:123/udp");
    if (good)
        return true;
    free(take_pointer(&pattern->name));
    return fail_within(error, "bad network rule '%s'", text);
}

bool net_pattern_covers(const NetPattern *pattern, const Target *target)
{
    switch (pattern->kind) {
    case MATCH_NAME:
        return equal(pattern->name, target->name);
    case MATCH_GLOB:
        return *target->name && fnmatch(pattern->name, target->name, 0) == 0;
    case MATCH_NETWORK:
        return target->has_address && address_within(target->address, pattern->network, pattern->bits);
    default:
        return true;
    }
}

bool host_list_covers(const Strings *rules, const Target *target)
{
    bool covers = false;
    for (size_t i = 0; !covers && i < rules->count; i++) {
        NetPattern pattern;
        covers = net_pattern_parse(rules->items[i], false, &pattern, &(Error){0}) &&
                 (!pattern.port || pattern.port == target->port) && net_pattern_covers(&pattern, target);
        free(pattern.name);
    }
    return covers;
}

bool net_rule_valid(const char *text, bool exception, Error *error)
{
    NetPattern pattern;
    if (text[0] == '@' && text[1])
        return true;
    const bool good = net_pattern_parse(text, exception, &pattern, error);
    free(pattern.name);
    return good;
}

bool net_port_spec_parse(const char *text, PortPair *pair, Error *error)
{
    const char *colon = strchr(text, ':');
    AUTO_FREE char *first = xstrndup(text, strcspn(text, ":"));
    if (port_parse(first, &pair->host) && port_parse(colon ? colon + 1 : first, &pair->jail))
        return true;
    return fail(error, "bad port '%s': write PORT or HOST_PORT:PORT, each from 1 to 65535", text);
}

bool net_port_spec_valid(const char *text, Error *error)
{
    PortPair pair;
    return net_port_spec_parse(text, &pair, error);
}
