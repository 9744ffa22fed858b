/* without-netfilter COMMAND...: runs it as on a kernel that has no nftables. */
#include <errno.h>
#include <linux/netlink.h>
#include <seccomp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/message.h"

int main(int argc, char **argv)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (argc < 2 ||
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPROTONOSUPPORT), SCMP_SYS(socket), 2, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
                         SCMP_A2(SCMP_CMP_EQ, NETLINK_NETFILTER)) < 0 ||
        seccomp_load(filter) < 0)
        die("cannot take netfilter away");
    execvp(argv[1], argv + 1);
    die_errno("cannot run %s", argv[1]);
}
