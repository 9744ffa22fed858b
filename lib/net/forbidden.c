/* Addresses that are blocked whichever name resolves to them. They are built in, so no configuration can drop them. */
#include <ifaddrs.h>

#include "net/filter.h"

#define OWN "this host's own address"

typedef enum { BLOCKED, BINDING, PROXIED_ONLY } Strength;

/* Each metadata address has its own rule, so that an exception for the range around it does not allow it. */
static const struct {
    const char *text, *what;
    Strength strength;
} special[] = {
    {"127.0.0.0/8", "the host's loopback", BINDING},
    {"::1", "the host's loopback", BINDING},
    {"0.0.0.0/8", "an unspecified address", BINDING},
    {"::", "an unspecified address", BINDING},
    {"169.254.0.0/16", "a link-local address", BLOCKED},
    {"fe80::/10", "a link-local address", BLOCKED},
    {"169.254.169.254", "cloud metadata", BLOCKED},
    {"169.254.170.2", "cloud metadata", BLOCKED},
    {"100.100.100.200", "cloud metadata", BLOCKED},
    {"168.63.129.16", "cloud metadata", BLOCKED},
    {"192.0.0.192", "cloud metadata", BLOCKED},
    {"fd00:ec2::254", "cloud metadata", BLOCKED},
    {"fd20:ce::254", "cloud metadata", BLOCKED},
    {"224.0.0.0/4", "a multicast address", BLOCKED},
    {"ff00::/8", "a multicast address", BLOCKED},
    {"255.255.255.255", "the broadcast address", BLOCKED},
    {"10.0.0.0/8", "a private address in proxied mode", PROXIED_ONLY},
    {"172.16.0.0/12", "a private address in proxied mode", PROXIED_ONLY},
    {"192.168.0.0/16", "a private address in proxied mode", PROXIED_ONLY},
    {"100.64.0.0/10", "a private address in proxied mode", PROXIED_ONLY},
    {"fc00::/7", "a private address in proxied mode", PROXIED_ONLY},
};

static NetRule *forbid(Filter *filter, const char *text, const char *what, bool binding)
{
    Error error;
    NetRule *rule = filter_add(filter, text, false, RANK_SHIPPED, what, &error);
    if (!rule)
        die("%s", error.text);
    rule->built_in = true;
    rule->binding = binding;
    return rule;
}

void filter_forbid_special_addresses(Filter *filter, bool proxied)
{
    for (size_t i = 0; i < COUNT(special); i++) {
        if (!proxied && special[i].strength == PROXIED_ONLY)
            continue;
        NetRule *rule = forbid(filter, special[i].text, special[i].what, proxied || special[i].strength == BINDING);
        rule->this_host = address_is_loopback(rule->pattern.network);
    }
}

static void note_own(const NetRule *rule, void *known)
{
    *(bool *)known |= rule->this_host;
}

bool filter_forbid_own_addresses(Filter *filter)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return false;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        if (!each->ifa_addr || (each->ifa_addr->sa_family != AF_INET && each->ifa_addr->sa_family != AF_INET6))
            continue;
        const Target own = target_at(socket_address_host((const void *)each->ifa_addr), 0);
        char text[INET6_ADDRSTRLEN];
        bool known = false;
        filter_visit(filter, &own, note_own, &known);
        if (!known)
            forbid(filter, address_text(own.address, text), OWN, true)->this_host = true;
    }
    freeifaddrs(all);
    return true;
}
