#include "net/probe.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>

#include "net/namespace.h"

bool net_probe_nftables(Error *error)
{
    AUTO_CLOSE int route = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    AUTO_CLOSE int netfilter = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
    if (route < 0 || netfilter < 0)
        return fail(error, "cannot open a netlink socket: %s", strerror(errno));
    return net_raise_loopback(route, error) && net_catch_addresses(route, JAIL_IPV4, error) &&
           net_redirect(netfilter, AF_INET, &(Ports){0}, error);
}
