/* Puts the jail that the user started on the fabric, at its first Slurm command. A job's jail is there already. */
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "call.h"
#include "kernel/namespaces.h"
#include "launch/service.h"
#include "slurm/fabric.h"

/* A netlink socket in the jail's network, if the launcher made that itself. */
enum { JAIL_SOCKET_FD = SERVICE_FIRST_FD + 2 };

static FabricRelay relay;
static bool has_failed;

/* The caller's socket belongs to the caller's network, which is the jail's unless it is in a nested sandbox. */
static int jail_network(int caller)
{
    int family = 0;
    const bool is_given =
        getsockopt(JAIL_SOCKET_FD, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}) == 0 &&
        family == AF_NETLINK;
    AUTO_CLOSE int network = ioctl(is_given ? JAIL_SOCKET_FD : caller, SIOCGSKNS);
    return is_other_network(network) ? take_fd(&network) : -1;
}

static bool is_wanted(const Chaperon *chaperon)
{
    const Policy *policy = chaperon->policy;
    return !chaperon->site.is_job && policy_choice(policy, KEY_NETWORK_FILTER_MODE) != NETWORK_OPEN &&
           (policy_has_fabric(policy) || policy_list(policy, KEY_JOB_PORTS)->count);
}

void gateway_start(const Chaperon *chaperon, int caller)
{
    if (has_failed || relay.pid || !is_wanted(chaperon))
        return;
    AUTO_CLOSE const int network = jail_network(caller);
    if (network < 0)
        return;
    FabricSettings settings =
        fabric_settings(chaperon->policy, chaperon->site.session, 0, FABRIC_SUBMITTER, host_name());
    Error error;
    has_failed = !fabric_join(&settings, network, SERVICE_LOG_FD, &relay, &error);
    if (has_failed) {
        warn("this jail and its jobs cannot connect to each other: %s", error.text);
        fabric_leave(&relay);
    }
}

bool gateway_has_ended(pid_t child)
{
    if (child != relay.pid)
        return false;
    fabric_leave(&relay);
    relay.pid = 0;
    return true;
}

/* The relay's exit is not awaited, because the kernel takes an RCU grace period to remove its rules. */
void gateway_stop(void)
{
    fabric_leave(&relay);
}
