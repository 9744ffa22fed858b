/* Where the gate listens, and which ports cross between the jail and the host. */
#include <stdlib.h>

#include "net/namespace.h"
#include "plan/parts.h"

static bool has_jail_port(const PortPairs *pairs, uint16_t port)
{
    FOR_EACH (pair, pairs)
        if (pair->jail == port)
            return true;
    return false;
}

static bool is_mapped(const NetworkPlan *network, uint16_t port)
{
    return has_jail_port(&network->gate.filter.host_ports, port) || has_jail_port(&network->published, port);
}

static const NetRule *loopback_block(const Filter *filter, uint16_t port)
{
    const Target target = target_at(IPV4_LOOPBACK, port);
    return filter_port_block(filter, &target);
}

static bool check_pair(const NetworkPlan *network, PortPair pair, Error *error)
{
    const NetRule *block = loopback_block(&network->gate.filter, pair.host);
    if (block)
        return fail(error,
                    block->rank == RANK_SHIPPED
                        ? "port %1$u is blocked by NETWORK_BLOCKLIST (%2$s); to allow it, add --allow-host %1$u"
                        : "port %1$u is blocked by NETWORK_BLOCKLIST (%2$s)",
                    pair.host, block->origin);
    if (pair.jail == PROXY_PORT || pair.jail == REDIRECT_PORT || pair.jail == DNS_PORT || pair.jail == KEY_BROKER_PORT)
        return fail(error, "the gate uses port %u in the jail; choose another, as HOST_PORT:PORT", pair.jail);
    return true;
}

static void add_pair(const NetworkPlan *network, PortPairs *pairs, PortPair pair, const char *origin)
{
    FOR_EACH (earlier, pairs)
        if (earlier->host == pair.host && earlier->jail == pair.jail)
            return;
    if (has_jail_port(&network->gate.filter.host_ports, pair.jail))
        die("%s: HOST_PORTS already uses port %u in the jail; choose another, as HOST_PORT:PORT", origin, pair.jail);
    PUSH(pairs, pair);
}

static void add_pairs(const Policy *policy, const NetworkPlan *network, KeyId key, PortPairs *pairs)
{
    FOR_EACH (entry, policy_list(policy, key)) {
        AUTO_FREE char *origin = origin_text(entry->origin);
        PortPair pair;
        Error error;
        if (names_job_server(entry->text))
            continue;
        if (!net_port_spec_parse(entry->text, &pair, &error) || !check_pair(network, pair, &error))
            die("%s: %s: %s", origin, keys[key].name, error.text);
        add_pair(network, pairs, pair, origin);
    }
}

const char *job_server_obstacle(const Policy *policy, const NetworkPlan *network)
{
    if (network->mode == NETWORK_OPEN || policy_choice(policy, KEY_JOB_NETWORK) == JOB_NETWORK_OPEN)
        return "jobs have their node's open network, so connect to the node itself";
    if (policy_choice(policy, KEY_JOB_NETWORK) != JOB_NETWORK_FABRIC)
        return "that needs JOB_NETWORK = fabric";
    return network->has_fabric ? NULL : "that needs Slurm, bwrap and nftables; see agent-sandbox-ctl doctor";
}

/* A job has the same HOST_PORTS, which lead to its node's own services. */
static bool check_job_server(const NetworkPlan *network, const JobServer *server, Error *error)
{
    return check_pair(network, (PortPair){server->host, server->job}, error) &&
           (!has_jail_port(&network->gate.filter.host_ports, server->job) ||
            fail(error, "HOST_PORTS already uses port %u in jobs; choose another", server->job));
}

void plan_job_servers(const Policy *policy, NetworkPlan *network, Notices *notices)
{
    const char *obstacle = job_server_obstacle(policy, network);
    FOR_EACH (entry, policy_list(policy, KEY_PUBLISH_PORTS)) {
        JobServer server;
        Error error;
        if (!names_job_server(entry->text))
            continue;
        if (!job_server_parse(entry->text, &server, &error) || !check_job_server(network, &server, &error))
            die("%s: PUBLISH_PORTS: %s", origin_text(entry->origin), error.text);
        if (obstacle)
            notice(notices, "port %u of %s is not published: %s", server.job, server.node, obstacle);
        else
            PUSH(&network->job_servers, server);
    }
}

void add_login_port(const NetworkPlan *network, const char *text, PortPairs *pairs)
{
    PortPair pair;
    Error error;
    if (network->means == NETWORK_BY_LAUNCHER && net_port_spec_parse(text, &pair, &error) &&
        check_pair(network, pair, &error) && !is_mapped(network, pair.jail) && !has_jail_port(pairs, pair.jail))
        PUSH(pairs, pair);
}

static void listen_on(NetworkPlan *network, Role role, uint16_t port, uint16_t far_port)
{
    PUSH(&network->gate.listeners, (Listener){role, false, port, far_port});
    if (role != ROLE_PROXY && role != ROLE_DNS_TCP && role != ROLE_DNS_UDP)
        PUSH(&network->gate.listeners, (Listener){role, true, port, far_port});
}

typedef struct {
    Ports blocked, excepted, with_host, udp;
} NamedPorts;

static NamedPorts named_ports(const Filter *filter)
{
    NamedPorts named = {0};
    FOR_EACH (each, &filter->rules) {
        const NetRule *rule = *each;
        if (!rule->pattern.port)
            continue;
        if (rule->exception)
            ports_add_once(rule->pattern.udp ? &named.udp : &named.excepted, rule->pattern.port);
        else
            ports_add_once(rule->pattern.kind == MATCH_ANY ? &named.blocked : &named.with_host, rule->pattern.port);
    }
    return named;
}

static void catch_fixed_ports(const Host *host, NetworkPlan *network, const NamedPorts *named, Notices *notices)
{
    static const uint16_t usual[] = {22, 80, 443};
    Ports ports = {0};
    for (size_t i = 0; i < COUNT(usual); i++)
        PUSH(&ports, usual[i]);
    FOR_EACH (port, &named->excepted)
        ports_add_once(&ports, *port);
    FOR_EACH (port, &named->with_host)
        ports_add_once(&ports, *port);
    FOR_EACH (port, &ports)
        if (!ports_have(&network->closed, *port) && !is_mapped(network, *port) && *port != DNS_PORT &&
            *port != PROXY_PORT)
            listen_on(network, ROLE_FIXED_PORT, *port, 0);
    free(ports.items);
    const Fact *nftables = &host->facts[FACT_NFTABLES];
    notice(notices,
           "without nftables (%s), only ports 22, 80, 443 and those that rules name work directly; others need the "
           "proxy variables, which are set. To fix this: %s",
           nftables->detail, nftables->fix);
}

static void listen_for_filtered(const Host *host, NetworkPlan *network, Notices *notices)
{
    const NamedPorts named = named_ports(&network->gate.filter);
    FOR_EACH (port, &named.blocked)
        if (!ports_have(&named.excepted, *port) && !is_web_port(*port))
            PUSH(&network->closed, *port);
    listen_on(network, ROLE_DNS_UDP, DNS_PORT, 0);
    listen_on(network, ROLE_DNS_TCP, DNS_PORT, 0);
    listen_on(network, ROLE_RESET_MONITOR, 0, 0);
    FOR_EACH (port, &named.udp)
        listen_on(network, ROLE_UDP, *port, 0);
    if (network->redirects)
        listen_on(network, ROLE_REDIRECTED, REDIRECT_PORT, 0);
    else
        catch_fixed_ports(host, network, &named, notices);
    free(named.blocked.items);
    free(named.excepted.items);
    free(named.with_host.items);
    free(named.udp.items);
}

/* In the host's namespace, a server inside is on the host's loopback already. */
static void do_without_publishing(NetworkPlan *network, Notices *notices)
{
    FOR_EACH (pair, &network->published)
        if (network->means == NETWORK_BY_BACKEND || pair->host != pair->jail)
            notice(notices,
                   "port %u cannot be published as %u without a network namespace of our own; see "
                   "agent-sandbox-ctl doctor",
                   pair->jail, pair->host);
    network->published.count = 0;
}

void plan_gate_ports(const Policy *policy, const Survey *survey, NetworkPlan *network, Notices *notices)
{
    add_pairs(policy, network, KEY_HOST_PORTS, &network->gate.filter.host_ports);
    /* A job has no browser on its node, and its ranks would contend for the port. */
    if (!survey->request.job)
        add_pairs(policy, network, KEY_PUBLISH_PORTS, &network->published);
    PortPairs for_jobs = {0};
    add_pairs(policy, network, KEY_JOB_PORTS, &for_jobs);
    free(for_jobs.items);
    if (network->means == NETWORK_BY_FILTER || network->means == NETWORK_BY_BACKEND)
        do_without_publishing(network, notices);
    listen_on(network, ROLE_PROXY, PROXY_PORT, 0);
    FOR_EACH (pair, &network->gate.filter.host_ports)
        listen_on(network, ROLE_HOST_PORT, pair->jail, pair->host);
    if (!network->gate.proxied)
        listen_for_filtered(&survey->host, network, notices);
    else if (network->means == NETWORK_BY_LAUNCHER)
        listen_on(network, ROLE_RESET_MONITOR, 0, 0);
}
