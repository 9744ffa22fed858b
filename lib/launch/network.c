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

enum { GATE_GRACE_MS = 3000 };

typedef struct Network {
    const NetworkSpec *spec;
    int parent_end, child_end;
    int ledger;
    Listeners wanted; /* in the jail */
    int key_broker;
    int handovers;       /* the key broker's end of the gate's channel to it, or -1 */
    Listeners listeners; /* the gate's */
    Descriptors sockets;
    pid_t socket_maker; /* ours, for a gate that was started without one; else 0 */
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

static void listen_for_control(const LaunchSpec *spec, Network *network)
{
    const int socket = listen_for_user(spec, CONTROL_SOCKET_NAME);
    if (socket >= 0)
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
    if (means != NETWORK_BY_LAUNCHER && !spec->network.gate.is_wanted && !spec->network.key_broker.is_wanted)
        return;
    Network *network = launch->network = xmalloc(sizeof *network);
    *network = (Network){.spec = &spec->network, .ledger = -1, .key_broker = -1, .handovers = -1};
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
static void set_up_routes(Launch *launch, const Network *network)
{
    const NetworkSpec *spec = network->spec;
    AUTO_CLOSE int route = take_netlink(network);
    Error error;
    if (!net_raise_loopback(route, &error) || (spec->is_filtered && !net_catch_addresses(route, JAIL_IPV4, &error)))
        die("%s", error.text);
    const bool ipv6 = spec->is_filtered && net_catch_addresses(route, JAIL_IPV6, &error);
    if (spec->awaits_jobs)
        fabric_prepare_jail(launch, take_fd(&route));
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

static Buf gate_settings(const Network *network)
{
    Buf settings = {0};
    buf_add(&settings, network->spec->gate.settings.data, network->spec->gate.settings.size);
    gate_settings_end(&settings, &network->listeners, network->spec->is_locked);
    return settings;
}

/* Returns the gate's end. */
static int open_handovers(Network *network)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die_errno("cannot make a socket pair");
    network->handovers = ends[1];
    return ends[0];
}

static void add_gate(Launch *launch, Network *network)
{
    const ServiceSpec *wanted = &network->spec->gate;
    listen_for_control(launch->spec, network);
    Service gate = {.helper = "gate", .env = wanted->env, .listeners = network->sockets, .grace_ms = GATE_GRACE_MS};
    gate.settings = gate_settings(network);
    network->ledger = ledger_create();
    const int copy = fcntl(network->ledger, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        die_errno("cannot share the gate's ledger");
    PUSH(&gate.extras, copy);
    if (network->spec->intercepts)
        PUSH(&gate.extras, open_handovers(network));
    launch_add_service(launch, gate);
}

void network_start(Launch *launch)
{
    Network *network = launch->network;
    if (!network)
        return;
    close_at_exit(&network->child_end);
    if (launch->spec->network.means == NETWORK_BY_LAUNCHER)
        set_up_routes(launch, network);
    if (launch->spec->network.means >= NETWORK_BY_BACKEND)
        open_listeners(network);
    close(network->parent_end);
    if (network->spec->gate.is_wanted)
        add_gate(launch, network);
    if (network->key_broker >= 0)
        key_broker_add(launch, network->key_broker, network->handovers, network->ledger);
}

static int socket_of(const Network *network, Role role)
{
    FOR_EACH (listener, &network->listeners)
        if (listener->role == role)
            return network->sockets.items[listener - network->listeners.items];
    return -1;
}

static int socket_in_jail(const Network *network, const Listener *listener)
{
    int ends[2], socket = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE const int ours = ends[0];
    const pid_t pid = fork();
    if (pid == 0)
        _exit(!socket_hand_over(ends[1], net_join(socket_of(network, ROLE_PROXY)) ? listener_socket(listener) : -1));
    close(ends[1]);
    return pid > 0 && wait_for(pid) == 0 && socket_take_over(ours, &socket) ? socket : -1;
}

static bool offer_host_port(Network *network, Listener listener, bool ipv6)
{
    listener.ipv6 = ipv6;
    AUTO_CLOSE int socket = socket_in_jail(network, &listener);
    if (socket < 0 || !listener_open(&listener, socket))
        return false;
    keep(network, listener, take_fd(&socket));
    return true;
}

static bool open_live(Network *network, Listener wanted, Error *error)
{
    if (listeners_have(&network->listeners, &wanted))
        return true;
    if (wanted.role == ROLE_PUBLISHED)
        return publish(network, (PortPair){wanted.port, wanted.far_port}) ||
               fail(error, "cannot publish on the host's port %u: %s; choose another with --publish HOST_PORT:%u",
                    wanted.port, strerror(errno), wanted.far_port);
    if (offer_host_port(network, wanted, false) && (offer_host_port(network, wanted, true) || errno != EADDRINUSE))
        return true;
    return fail(error, "cannot listen on port %u in the jail: %s; choose another with --host-port %u:PORT", wanted.port,
                strerror(errno), wanted.far_port);
}

/* A running gate cannot start a process. Returns the channel to the new one, or -1. */
static int start_socket_maker(Network *network)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    AUTO_FREE char *gate = helper_path("gate");
    const int fds[] = {theirs, socket_of(network, ROLE_PROXY), STDERR_FILENO};
    network->socket_maker = spawn(&(Spawn){
        .argv = WORDS(gate, SOCKET_MAKER_OPTION)->items, .fds = fds, .fd_count = COUNT(fds), .own_session = true});
    return network->socket_maker > 0 ? take_fd(&ours) : -1;
}

/* Its answer is not awaited, as a gate that has just died would get the message only once we have started it again. */
static bool tell_gate(const Launch *launch, Network *network, size_t first, bool needs_maker)
{
    AUTO_FREE char *path = path_join(launch->spec->shape.run_dir, CONTROL_SOCKET_NAME);
    AUTO_CLOSE const int gate = unix_connect(path), maker = needs_maker ? start_socket_maker(network) : -1;
    const Listeners added = {network->listeners.items + first, network->listeners.count - first};
    AUTO_BUF Buf request = {0};
    int fds[FRAME_FDS_MAX];
    control_put(&request, CONTROL_LISTEN, "", 0);
    listeners_put(&request, &added);
    memcpy(fds, network->sockets.items + first, added.count * sizeof *fds);
    fds[added.count] = maker;
    return gate >= 0 && (maker >= 0 || !needs_maker) &&
           frame_send(gate, &request, fds, added.count + needs_maker, now_ms() + GATE_GRACE_MS);
}

static bool add_live(Launch *launch, Service *gate, Listener wanted, Error *error)
{
    Network *network = launch->network;
    const size_t first = network->listeners.count;
    const bool needs_maker = wanted.role == ROLE_PUBLISHED && socket_of(network, ROLE_PUBLISHED) < 0;
    bool is_done = open_live(network, wanted, error);
    if (is_done && gate->pid && network->listeners.count > first && !tell_gate(launch, network, first, needs_maker))
        is_done = fail(error, "cannot reach the gate: %s", strerror(errno));
    for (; !is_done && network->listeners.count > first; network->listeners.count--)
        close(network->sockets.items[--network->sockets.count]);
    gate->listeners = network->sockets;
    buf_free(&gate->settings);
    gate->settings = gate_settings(network);
    return is_done;
}

bool network_add(Launch *launch, const Listeners *wanted, Error *error)
{
    Service *gate = service_named(launch, "gate");
    if (!gate || launch->spec->network.means != NETWORK_BY_LAUNCHER)
        return fail(error, "it has no network namespace of ours");
    FOR_EACH (listener, wanted)
        if (!add_live(launch, gate, *listener, error))
            return false;
    return true;
}

void network_finish(Launch *launch)
{
    const Network *network = take_pointer(&launch->network);
    if (network && network->socket_maker > 0 && kill(network->socket_maker, SIGKILL) == 0)
        wait_for(network->socket_maker);
    AUTO_FREE char *refused = network && network->ledger >= 0 ? ledger_summary(network->ledger) : NULL;
    if (refused)
        say("the network policy refused %s; `agent-sandbox-ctl explain host HOST` tells why", refused);
}
