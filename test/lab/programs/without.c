/*
 * without netfilter COMMAND...   runs it as on a kernel that has no nftables
 * without raw-sockets COMMAND... so that the fabric cannot hold a connection, as without nfnetlink_log
 * without own-netns COMMAND...   as on a host where only bubblewrap may make a network namespace
 * without broker COMMAND...      as on a kernel before 5.6, or with ptrace forbidden
 * without locks COMMAND...       flock and fcntl's locks fail with ENOSYS
 * without nothing COMMAND...     under a filter that allows everything
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"

static int take_away_locks(scmp_filter_ctx filter)
{
    static const int commands[] = {F_GETLK, F_SETLK, F_SETLKW};
    int result = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(flock), 0);
    for (size_t i = 0; i < COUNT(commands) && result == 0; i++)
        result =
            seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(fcntl), 1, SCMP_A1(SCMP_CMP_EQ, commands[i], 0));
    return result;
}

static int take_away(scmp_filter_ctx filter, const char *feature)
{
    if (equal(feature, "netfilter"))
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), SCMP_SYS(socket), 2,
                                SCMP_A0(SCMP_CMP_EQ, AF_NETLINK, 0), SCMP_A2(SCMP_CMP_EQ, NETLINK_NETFILTER, 0));
    if (equal(feature, "raw-sockets"))
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(socket), 2, SCMP_A0(SCMP_CMP_EQ, AF_INET, 0),
                                SCMP_A2(SCMP_CMP_EQ, IPPROTO_RAW, 0));
    if (equal(feature, "own-netns"))
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 1,
                                SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWNET, CLONE_NEWNET));
    if (equal(feature, "broker"))
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(pidfd_getfd), 0);
    if (equal(feature, "locks"))
        return take_away_locks(filter);
    return equal(feature, "nothing") ? 0 : -1;
}

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (argc < 3 || take_away(filter, argv[1]) < 0 || seccomp_load(filter) < 0)
        die("usage: without netfilter|raw-sockets|own-netns|broker|locks|nothing COMMAND...");
    execvp(argv[2], argv + 2);
    die_errno("cannot run %s", argv[2]);
}
