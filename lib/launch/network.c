/*
 * Makes the gate's listeners. As a rule the child makes the namespaces and some bare sockets in them, and goes on to
 * build the jail. Meanwhile the parent, which owns the user namespace and so has every right in it, sets the network up
 * through those sockets. In a back end's namespace `enter` makes the sockets, and with none they are on the host.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "kernel/namespaces.h"
#include "launch/steps.h"
#include "net/control.h"
#include "net/ledger.h"
#include "net/namespace.h"
#include "state/places.h"
#include "state/runtime.h"

enum { GATE_GRACE_MS = 3000 };

typedef struct Network {
    const NetworkSpec *spec;
    int parent_end, child_end;
    int ledger;
    Listeners wanted; /* in the jail */
    int key_broker;
    Listeners listeners; /* the gate's */
    Descriptors sockets;
} Network;

static void keep(Network *network, Listener listener, int socket)
{
    if (listener.role == ROLE_KEY_BROKER) {
        network->key_broker = socket;
        return;
    }
    PUSH(&network->listeners, listener);
    PUSH(&network->sockets, socket);
}

static bool publish_on(Network *network, PortPair pair, bool ipv6)
{
    const Listener listener = {ROLE_PUBLISHED, ipv6, pair.host, pair.jail};
    AUTO_CLOSE int socket = listener_socket(&listener);
    if (socket < 0 || !listener_open(&listener, socket))
        return false;
    keep(network, listener, take_fd(&socket));
    return true;
}

/* A browser may try ::1 first, where somebody else must not be listening. */
static bool publish(Network *network, PortPair pair)
{
    return publish_on(network, pair, false) && (publish_on(network, pair, true) || errno != EADDRINUSE);
}

/* The kernel chooses each port, and the syscall supervisor redirects the jail's connections there. */
static void listen_on_host(Network *network, Listeners *forwarded)
{
    FOR_EACH (wanted, &network->wanted) {
        const Listener anywhere = {wanted->role, wanted->ipv6, 0, wanted->far_port};
        AUTO_CLOSE int socket = listener_socket(&anywhere);
        SocketAddress bound = {0};
        if (socket >= 0 && listener_open(&anywhere, socket) &&
            getsockname(socket, &bound.any, &(socklen_t){sizeof bound}) == 0) {
            PUSH(forwarded, (Listener){wanted->role, wanted->ipv6, wanted->port, socket_address_port(&bound)});
            keep(network, *wanted, take_fd(&socket));
        } else if (!wanted->ipv6) {
            die_errno("cannot listen on the host's loopback for the gate");
        }
    }
}

/* The socket is made only in the directory that is hidden from every jail. Elsewhere, another jail might reach it. */
static void listen_for_control(const LaunchSpec *spec, Network *network)
{
    AUTO_FREE char *path = path_join(spec->shape.run_dir, CONTROL_SOCKET_NAME);
    if (!path_beneath(path, runtime_dir_name()))
        return;
    const int socket = remove_tree(AT_FDCWD, path) ? unix_listen(path) : -1;
    if (socket < 0 || fcntl(socket, F_SETFL, O_NONBLOCK) < 0)
        die_errno("cannot listen on %s", path);
    keep(network, (Listener){.role = ROLE_CONTROL}, socket);
}

static void prepare_gate(Network *network)
{
    FOR_EACH (listener, &network->spec->listeners)
        PUSH(&network->wanted, *listener);
    FOR_EACH (pair, &network->spec->published)
        if (!publish(network, *pair))
            die("cannot publish on the host's port %u: %s; choose another with --publish HOST_PORT:%u", pair->host,
                strerror(errno), pair->jail);
    FOR_EACH (pair, &network->spec->login_ports)
        publish(network, *pair);
}

void network_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    const NetworkMeans means = spec->network.means;
    launch->listeners = (Listeners){0};
    launch->listeners_channel = -1;
    if (!spec->network.gate.is_wanted && !spec->network.key_broker.is_wanted)
        return;
    Network *network = launch->network = xmalloc(sizeof *network);
    *network = (Network){.spec = &spec->network, .ledger = -1, .key_broker = -1};
    if (network->spec->gate.is_wanted)
        prepare_gate(network);
    if (spec->network.key_broker.is_wanted)
        PUSH(&network->wanted, (Listener){.role = ROLE_KEY_BROKER, .port = KEY_BROKER_PORT});
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die_errno("cannot make a socket pair");
    network->parent_end = ends[0];
    network->child_end = ends[1];
    if (means <= NETWORK_BY_FILTER)
        listen_on_host(network, &launch->listeners);
    if (means == NETWORK_BY_BACKEND) {
        launch->listeners = network->wanted;
        launch->listeners_channel = take_fd(&network->child_end);
    }
}

/* For a socket that could not be made, the parent decides whether it can do without. */
static void hand_over(const Network *network, int socket)
{
    if (!socket_hand_over(network->child_end, socket))
        die_errno("cannot hand over the jail's sockets");
}

void network_enter(Launch *launch)
{
    const Network *network = launch->network;
    Error error;
    if (launch->spec->network.means != NETWORK_BY_LAUNCHER)
        return;
    close(network->parent_end);
    if (!user_namespace_enter(CLONE_NEWNET, &error))
        die("%s; `agent-sandbox-ctl doctor` tells what this host supports", error.text);
    hand_over(network, socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
    if (network->spec->redirects)
        hand_over(network, socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER));
    FOR_EACH (listener, &network->wanted)
        hand_over(network, listener_socket(listener));
}

static int take_netlink(const Network *network)
{
    int socket;
    if (!socket_take_over(network->parent_end, &socket) || socket < 0)
        die_errno("cannot open a netlink socket in the jail's network");
    return socket;
}

/* IPv6 may be turned off on the host, so its failures are let pass: the jail then has IPv4 alone. */
static void set_up_routes(const Network *network)
{
    const NetworkSpec *spec = network->spec;
    AUTO_CLOSE int route = take_netlink(network);
    Error error;
    if (!net_raise_loopback(route, &error) || (!spec->is_proxied && !net_catch_addresses(route, JAIL_IPV4, &error)))
        die("%s", error.text);
    const bool ipv6 = !spec->is_proxied && net_catch_addresses(route, JAIL_IPV6, &error);
    if (!spec->redirects)
        return;
    /* Left open until we exit: closing it now would wait for an RCU grace period. */
    const int netfilter = take_netlink(network);
    if (!net_redirect(netfilter, AF_INET, &spec->closed, &error))
        die("%s; `agent-sandbox-ctl doctor` tells what this host supports", error.text);
    if (ipv6 && !net_redirect(netfilter, AF_INET6, &spec->closed, &error))
        warn("IPv6 does not work in the jail: %s", error.text);
}

/* A jail that sends nothing has failed, and will be heard from. */
static void open_listeners(Network *network)
{
    FOR_EACH (listener, &network->wanted) {
        AUTO_CLOSE int socket = -1;
        if (!socket_take_over(network->parent_end, &socket))
            return;
        if (socket >= 0 && listener_open(listener, socket))
            keep(network, *listener, take_fd(&socket));
        else if (!listener->ipv6 && listener->role != ROLE_RESET_MONITOR)
            die_errno("cannot listen on port %u in the jail", listener->port);
    }
}

static void add_gate(Launch *launch, Network *network)
{
    const ServiceSpec *wanted = &network->spec->gate;
    listen_for_control(launch->spec, network);
    Service gate = {.helper = "gate", .env = wanted->env, .listeners = network->sockets, .grace_ms = GATE_GRACE_MS};
    buf_add(&gate.settings, wanted->settings.data, wanted->settings.size);
    gate_settings_end(&gate.settings, &network->listeners, network->spec->is_locked);
    network->ledger = ledger_create();
    const int copy = fcntl(network->ledger, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        die_errno("cannot share the gate's ledger");
    PUSH(&gate.extras, copy);
    launch_add_service(launch, gate);
}

void network_start(Launch *launch)
{
    Network *network = launch->network;
    if (!network)
        return;
    close_at_exit(&network->child_end);
    if (launch->spec->network.means == NETWORK_BY_LAUNCHER)
        set_up_routes(network);
    if (launch->spec->network.means >= NETWORK_BY_BACKEND)
        open_listeners(network);
    close(network->parent_end);
    if (network->spec->gate.is_wanted)
        add_gate(launch, network);
    if (network->key_broker >= 0)
        key_broker_add(launch, network->key_broker, network->ledger);
}

void network_finish(Launch *launch)
{
    const Network *network = take_pointer(&launch->network);
    AUTO_FREE char *refused = network && network->ledger >= 0 ? ledger_summary(network->ledger) : NULL;
    if (refused)
        say("the network policy refused %s; `agent-sandbox-ctl explain host HOST` tells why", refused);
}
