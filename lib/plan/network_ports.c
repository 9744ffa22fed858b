/* Where the gate listens, and which ports cross between the jail and the host. */
#include <stdlib.h>

#include "net/namespace.h"
#include "plan/network.h"

static bool has_jail_port(const PortPairs *pairs, uint16_t port)
{
    FOR_EACH (pair, pairs)
        if (pair->jail == port)
            return true;
    return false;
}

static bool is_mapped(const NetworkDetails *details, uint16_t port)
{
    return has_jail_port(&details->gate.filter.host_ports, port) || has_jail_port(&details->published, port);
}

static const NetRule *loopback_block(const Filter *filter, uint16_t port)
{
    const Target target = target_at(IPV4_LOOPBACK, port);
    return filter_port_block(filter, &target);
}

static bool check_pair(const NetworkDetails *details, PortPair pair, Error *error)
{
    const NetRule *block = loopback_block(&details->gate.filter, pair.host);
    if (block)
        return fail(error, "port %u is blocked by NETWORK_BLOCKLIST (%s)", pair.host, block->origin);
    if (pair.jail == PROXY_PORT || pair.jail == REDIRECT_PORT || pair.jail == DNS_PORT || pair.jail == KEY_BROKER_PORT)
        return fail(error, "the gate uses port %u in the jail; choose another, as HOST_PORT:PORT", pair.jail);
    return true;
}

static void add_pair(const NetworkDetails *details, PortPairs *pairs, PortPair pair, const char *origin)
{
    FOR_EACH (earlier, pairs)
        if (earlier->host == pair.host && earlier->jail == pair.jail)
            return;
    if (has_jail_port(&details->gate.filter.host_ports, pair.jail))
        die("%s: HOST_PORTS already uses port %u in the jail; choose another, as HOST_PORT:PORT", origin, pair.jail);
    PUSH(pairs, pair);
}

static void add_pairs(const Plan *plan, const NetworkDetails *details, KeyId key, PortPairs *pairs)
{
    FOR_EACH (entry, policy_list(plan->policy, key)) {
        AUTO_FREE char *origin = origin_text(entry->origin);
        PortPair pair;
        Error error;
        if (!net_port_spec_parse(entry->text, &pair, &error) || !check_pair(details, pair, &error))
            die("%s: %s: %s", origin, keys[key].name, error.text);
        add_pair(details, pairs, pair, origin);
    }
}

PortPairs network_login_ports(const Plan *plan)
{
    const NetworkDetails *details = plan->network.details;
    PortPairs pairs = {0};
    if (plan->network.means != NETWORK_BY_LAUNCHER)
        return pairs;
    FOR_EACH (text, &plan->login_ports) {
        PortPair pair;
        Error error;
        if (net_port_spec_parse(*text, &pair, &error) && check_pair(details, pair, &error) &&
            !is_mapped(details, pair.jail))
            PUSH(&pairs, pair);
    }
    return pairs;
}

static void listen_on(NetworkDetails *details, Role role, uint16_t port, uint16_t far_port)
{
    PUSH(&details->gate.listeners, (Listener){role, false, port, far_port});
    if (role != ROLE_PROXY && role != ROLE_DNS_TCP && role != ROLE_DNS_UDP)
        PUSH(&details->gate.listeners, (Listener){role, true, port, far_port});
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

static void catch_fixed_ports(Plan *plan, NetworkDetails *details, const NamedPorts *named)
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
        if (!ports_have(&details->closed, *port) && !is_mapped(details, *port) && *port != DNS_PORT &&
            *port != PROXY_PORT)
            listen_on(details, ROLE_FIXED_PORT, *port, 0);
    free(ports.items);
    const Fact *nftables = &plan->host.facts[FACT_NFTABLES];
    plan_warn(plan,
              "without nftables (%s), only ports 22, 80, 443 and those that rules name work directly; others need the "
              "proxy variables, which are set. To fix this: %s",
              nftables->detail, nftables->mend);
}

static void listen_for_filtered(Plan *plan, NetworkDetails *details)
{
    const NamedPorts named = named_ports(&details->gate.filter);
    FOR_EACH (port, &named.blocked)
        if (!ports_have(&named.excepted, *port) && !is_web_port(*port))
            PUSH(&details->closed, *port);
    listen_on(details, ROLE_DNS_UDP, DNS_PORT, 0);
    listen_on(details, ROLE_DNS_TCP, DNS_PORT, 0);
    listen_on(details, ROLE_RESET_MONITOR, 0, 0);
    FOR_EACH (port, &named.udp)
        listen_on(details, ROLE_UDP, *port, 0);
    if (details->redirects)
        listen_on(details, ROLE_REDIRECTED, REDIRECT_PORT, 0);
    else
        catch_fixed_ports(plan, details, &named);
    free(named.blocked.items);
    free(named.excepted.items);
    free(named.with_host.items);
    free(named.udp.items);
}

/* In the host's namespace, a server inside is on the host's loopback already. */
static void do_without_publishing(Plan *plan, PortPairs *published)
{
    FOR_EACH (pair, published)
        if (plan->network.means == NETWORK_BY_BACKEND || pair->host != pair->jail)
            plan_warn(plan,
                      "port %u cannot be published as %u without a network namespace of our own; see "
                      "agent-sandbox-ctl doctor",
                      pair->jail, pair->host);
    published->count = 0;
}

void plan_network_ports(Plan *plan, NetworkDetails *details)
{
    add_pairs(plan, details, KEY_HOST_PORTS, &details->gate.filter.host_ports);
    /* A job has no browser on its node, and its ranks would contend for the port. */
    if (plan->request.env_is_ours)
        add_pairs(plan, details, KEY_PUBLISH_PORTS, &details->published);
    PortPairs for_jobs = {0};
    add_pairs(plan, details, KEY_JOB_PORTS, &for_jobs);
    free(for_jobs.items);
    if (plan->network.means == NETWORK_BY_FILTER || plan->network.means == NETWORK_BY_BACKEND)
        do_without_publishing(plan, &details->published);
    listen_on(details, ROLE_PROXY, PROXY_PORT, 0);
    FOR_EACH (pair, &details->gate.filter.host_ports)
        listen_on(details, ROLE_HOST_PORT, pair->jail, pair->host);
    if (!details->gate.proxied)
        listen_for_filtered(plan, details);
}
