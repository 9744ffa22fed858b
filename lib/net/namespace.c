#include "net/namespace.h"

#include <errno.h>
#include <linux/nsfs.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "net/netlink.h"

enum { LOOPBACK_INDEX = 1 };

bool net_raise_loopback(int route, Error *error)
{
    Batch batch = {0};
    struct ifinfomsg *link = mnl_nlmsg_get_payload(batch_add(&batch, RTM_NEWLINK, NLM_F_ACK, sizeof *link));
    *link = (struct ifinfomsg){.ifi_index = LOOPBACK_INDEX, .ifi_flags = IFF_UP, .ifi_change = IFF_UP};
    return batch_send(route, &batch) || fail(error, "cannot bring up the jail's loopback: %s", strerror(errno));
}

bool net_catch_addresses(int route, Address own, Error *error)
{
    const uint8_t family = address_is_ipv4(own) ? AF_INET : AF_INET6;
    const uint8_t size = family == AF_INET ? 4 : sizeof own.bytes;
    const uint8_t *bytes = own.bytes + sizeof own.bytes - size;
    Batch batch = {0};

    struct nlmsghdr *request = batch_add(&batch, RTM_NEWADDR, NLM_F_ACK | NLM_F_CREATE, sizeof(struct ifaddrmsg));
    *(struct ifaddrmsg *)mnl_nlmsg_get_payload(request) = (struct ifaddrmsg){
        .ifa_family = family, .ifa_prefixlen = size * 8, .ifa_flags = IFA_F_NODAD, .ifa_index = LOOPBACK_INDEX};
    mnl_attr_put(request, IFA_LOCAL, size, bytes);

    request = batch_add(&batch, RTM_NEWROUTE, NLM_F_ACK | NLM_F_CREATE, sizeof(struct rtmsg));
    *(struct rtmsg *)mnl_nlmsg_get_payload(request) = (struct rtmsg){.rtm_family = family,
                                                                     .rtm_table = RT_TABLE_LOCAL,
                                                                     .rtm_protocol = RTPROT_BOOT,
                                                                     .rtm_scope = RT_SCOPE_HOST,
                                                                     .rtm_type = RTN_LOCAL};
    mnl_attr_put_u32(request, RTA_OIF, LOOPBACK_INDEX);
    mnl_attr_put(request, RTA_PREFSRC, size, bytes);
    return batch_send(route, &batch) || fail(error, "cannot set up the jail's routes: %s", strerror(errno));
}

bool net_join(int socket)
{
    AUTO_CLOSE const int network = ioctl(socket, SIOCGSKNS);
    AUTO_CLOSE const int user = network < 0 ? -1 : ioctl(network, NS_GET_USERNS);
    return user >= 0 && setns(user, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
}
