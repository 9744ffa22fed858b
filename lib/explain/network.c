#include "explain/network.h"

#include <string.h>

#include "net/read_only.h"
#include "net/site_proxy.h"

static void describe_pairs(const char *what, const PortPairs *pairs, Buf *out)
{
    FOR_EACH (pair, pairs)
        buf_format(out, "  %s: host 127.0.0.1:%u, jail 127.0.0.1:%u\n", what, pair->host, pair->jail);
}

static void describe_site_proxy(const char *url, Buf *out)
{
    SiteProxy proxy;
    Error error;
    char text[TARGET_TEXT_SIZE];
    if (!*url || !site_proxy_parse(url, &proxy, &error))
        return;
    AUTO_FREE char *credentials = proxy.credentials;
    buf_format(out, "  site proxy: %s%s\n", target_text(&proxy.where, text), credentials ? ", with a password" : "");
}

void network_describe(const Plan *plan, Buf *out)
{
    const NetworkPlan *network = &plan->network;
    buf_format(out, "network: %s\n", network_mode_name(plan->network.mode));
    if (network->has_fabric)
        buf_text(out, "  fabric: TCP to and from this session's Slurm jobs (JOB_NETWORK)\n");
    for (size_t i = 0; !network->has_gate && i < network->closed.count; i++)
        buf_format(out, "  block %u (a scheduler's port)\n", network->closed.items[i]);
    if (!network->has_gate)
        return;
    size_t shipped = 0;
    FOR_EACH (each, &network->gate.filter.rules) {
        const NetRule *rule = *each;
        if (rule->rank == RANK_SHIPPED && !rule->exception)
            shipped++;
        else
            buf_format(out, "  %s %s (%s)\n", rule->exception ? "allow" : "block", rule->text, rule->origin);
    }
    buf_format(out, "  and %zu shipped blocks\n", shipped);
    FOR_EACH (rule, &network->gate.read_only.rules)
        buf_format(out, "  read-only %s (%s)\n", (*rule)->text, (*rule)->origin);
    describe_pairs("published", &network->published, out);
    FOR_EACH (server, &network->job_servers)
        buf_format(out, "  published: host 127.0.0.1:%u, a job's jail on %s:%u\n", server->host, server->node,
                   server->job);
    describe_pairs("for login", &plan->login_ports, out);
    describe_pairs("host port", &network->gate.filter.host_ports, out);
    describe_site_proxy(network->gate.https_proxy, out);
}

Target network_target(const char *text)
{
    const char *scheme_end = strstr(text, "://"), *start = scheme_end ? scheme_end + strlen("://") : text;
    AUTO_FREE char *authority = xstrndup(start, scheme_end ? strcspn(start, "/?#") : strlen(start));
    Target target;
    if (!target_parse(authority, &target))
        die("'%s' is not a destination: write HOST, HOST:PORT, [IPV6]:PORT or HOST:PORT/udp", text);
    if (scheme_end && !target.port)
        target.port = starts_with(text, "https:") ? 443 : starts_with(text, "http:") ? 80 : 0;
    if (equal(target.name, "localhost") || ends_with(target.name, ".localhost")) {
        target.address = IPV4_LOOPBACK;
        target.has_address = true;
    }
    return target;
}

static bool explain_by_mode(NetworkMode mode, const Target *target, Buf *out)
{
    char text[TARGET_TEXT_SIZE];
    buf_format(out, "%s is %s: NETWORK_FILTER_MODE is %s.\n", target_text(target, text),
               mode == NETWORK_OPEN ? "allowed" : "denied", network_mode_name(mode));
    if (mode != NETWORK_OPEN)
        buf_text(out, "This is the sandbox's policy, not a passing fault. To allow it, the user can set: "
                      "NETWORK_FILTER_MODE = filtered\n");
    return mode == NETWORK_OPEN;
}

static bool explain_by_rules(const Filter *filter, const Target *target, Buf *out)
{
    const NetDecision decision = filter_decide(filter, target);
    decision_explain(decision, target, out);
    if (!decision.allowed && !target->port && *target->name) {
        const NetDecision somewhere = filter_decide_lookup(filter, target->name);
        if (somewhere.allowed && somewhere.rule)
            buf_format(out, "One port is allowed, by %s (%s).\n", somewhere.rule->text, somewhere.rule->origin);
    }
    return decision.allowed;
}

static bool explain_closed_port(const Filter *filter, uint16_t port, Buf *out)
{
    const Target anywhere = target_named("", port);
    buf_format(out,
               "Port %u is denied on every host, even in the open network: a batch scheduler that is not supported "
               "uses it (%s).\nThis is the sandbox's policy, not a passing fault. To allow it, the user can add: "
               "NETWORK_BLOCKLIST_EXCEPT += %u\n",
               port, filter_port_block(filter, &anywhere)->origin, port);
    return false;
}

static void explain_read_only(const Filter *read_only, const Target *target, Buf *out)
{
    const NetRule *rule = read_only_rule(read_only, target, false);
    if (!rule)
        return;
    AUTO_FREE char *reason = read_only_reason(rule, target);
    AUTO_FREE char *fix = read_only_fix(rule);
    buf_format(out, "But %s.\n%s\n", reason, fix);
}

static bool explain(NetworkMode mode, Filter *filter, const Filter *read_only, const char *text, bool on_host, Buf *out)
{
    const Target target = network_target(text);
    if (mode == NETWORK_OPEN && filter_port_block(filter, &target))
        return explain_closed_port(filter, target.port, out);
    if (mode == NETWORK_OPEN || mode == NETWORK_ISOLATED || (mode == NETWORK_PROXIED && target.udp))
        return explain_by_mode(mode, &target, out);
    filter_forbid_special_addresses(filter, mode == NETWORK_PROXIED);
    if (on_host && !filter_forbid_own_addresses(filter))
        die_errno("cannot list this host's addresses");
    const bool allowed = explain_by_rules(filter, &target, out);
    if (allowed)
        explain_read_only(read_only, &target, out);
    return allowed;
}

/* The filter is copied in the way that the gate gets it, as the Plan's own must not change. */
bool network_explain(const Plan *plan, const char *target, Buf *out)
{
    AUTO_BUF Buf bytes = {0};
    filter_put(&bytes, &plan->network.gate.filter);
    Reader in = reader_of(bytes.data, bytes.size);
    Filter filter = {0};
    filter_get(&in, &filter);
    const bool allowed = explain(plan->network.mode, &filter, &plan->network.gate.read_only, target, true, out);
    filter_free(&filter);
    if (!plan->network.has_gate) {
        AUTO_FREE char *origin = origin_text(policy_entry(plan->policy, KEY_NETWORK_FILTER_MODE)->origin);
        buf_format(out, "The mode %s was asked for by %s.\n", network_mode_name(plan->network.asked), origin);
    }
    return allowed;
}

bool network_why(SandboxInfo *info, const char *target, Buf *out)
{
    return explain(info->network, &info->filter, &info->read_only, target, false, out);
}
