#include "net/fabric.h"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <stdio.h>

#include "net/netlink.h"

/* RTM_NEWLINKPROP, IFLA_PROP_LIST and IFLA_ALT_IFNAME, which older headers lack. */
enum { NEW_LINK_PROPERTY = 108, PROPERTY_LIST = 52, ALTERNATIVE_NAME = 53 };

bool names_job_server(const char *text)
{
    /* NODE:PORT is a mistake, for which the message should show this form. */
    return strchr(text, ':') != strrchr(text, ':') || (strchr(text, ':') && !strchr("0123456789:", *text));
}

bool job_server_parse(const char *text, JobServer *server, Error *error)
{
    const char *first = strchr(text, ':'), *last = strrchr(text, ':');
    AUTO_FREE char *host_port = xstrndup(text, strcspn(text, ":"));
    *server = (JobServer){0};
    if (first != last && port_parse(host_port, &server->host) && port_parse(last + 1, &server->job) &&
        host_name_tidy(first + 1, (size_t)(last - first - 1), "", server->node))
        return true;
    return fail(error, "bad port '%s': for a server in a job write HOST_PORT:NODE:PORT, as in 8888:n1:8888", text);
}

static uint32_t ipv4_of(const struct sockaddr *address)
{
    return address ? ntohl(((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr) : UINT32_MAX;
}

Interfaces host_interfaces(void)
{
    Interfaces found = {0};
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return found;
    for (const struct ifaddrs *each = all; each && found.count < INTERFACES_MAX; each = each->ifa_next) {
        if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET ||
            (each->ifa_flags & (IFF_LOOPBACK | IFF_UP)) != IFF_UP)
            continue;
        __typeof__(&found.items[0]) item = &found.items[found.count++];
        (void)snprintf(item->name, sizeof item->name, "%.*s", (int)strcspn(each->ifa_name, ":"), each->ifa_name);
        item->address = ipv4_of(each->ifa_addr);
        item->mask = ipv4_of(each->ifa_netmask);
    }
    freeifaddrs(all);
    return found;
}

bool net_add_address(int route, unsigned link, uint32_t address, unsigned bits, const char *label)
{
    Batch batch = {0};
    struct nlmsghdr *request =
        batch_add(&batch, RTM_NEWADDR, NLM_F_ACK | NLM_F_CREATE | NLM_F_REPLACE, sizeof(struct ifaddrmsg));
    *(struct ifaddrmsg *)mnl_nlmsg_get_payload(request) =
        (struct ifaddrmsg){.ifa_family = AF_INET, .ifa_prefixlen = (uint8_t)bits, .ifa_index = link};
    mnl_attr_put_u32(request, IFA_LOCAL, htonl(address));
    if (label) {
        mnl_attr_put_strz(request, IFA_LABEL, label);
        mnl_attr_put_u32(request, IFA_FLAGS, IFA_F_NOPREFIXROUTE);
    }
    return batch_send(route, &batch);
}

/* Fails if some link has the name already. */
static bool add_name(int route, unsigned link, const char *name)
{
    Batch batch = {0};
    struct nlmsghdr *request = batch_add(&batch, NEW_LINK_PROPERTY, NLM_F_ACK | NLM_F_CREATE, sizeof(struct ifinfomsg));
    ((struct ifinfomsg *)mnl_nlmsg_get_payload(request))->ifi_index = (int)link;
    struct nlattr *list = mnl_attr_nest_start(request, PROPERTY_LIST);
    mnl_attr_put_strz(request, ALTERNATIVE_NAME, name);
    mnl_attr_nest_end(request, list);
    return batch_send(route, &batch);
}

/*
 * A second name serves programs that ask for an interface, and a label those that list them. That is far cheaper than
 * another link. A link can have one address twice only with different prefixes, and each of these covers the fabric.
 */
void net_borrow_names(int route, unsigned link, uint32_t address, const Interfaces *interfaces)
{
    for (unsigned i = 0; i < interfaces->count; i++)
        if (add_name(route, link, interfaces->items[i].name))
            (void)net_add_address(route, link, address, FABRIC_BITS - 1 - i, interfaces->items[i].name);
}
