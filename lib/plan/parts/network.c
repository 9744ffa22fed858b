/* Chooses the network mode that this host can enforce, and gathers its rules. */
#include "plan/network.h"

#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/system.h"
#include "plan/backend.h"
#include "plan/parts.h"

const char *network_mode_name(NetworkMode mode)
{
    static const char *const names[] = {"open", "filtered", "proxied", "isolated"};
    return names[mode <= NETWORK_ISOLATED ? mode : NETWORK_ISOLATED];
}

/* The strongest that this host and back end have for a mode. */
static NetworkMeans means_for(const Plan *plan, NetworkMode mode)
{
    const Fact *facts = plan->host.facts;
    if (mode == NETWORK_OPEN)
        return NETWORK_BY_NOTHING;
    if (mode != NETWORK_ISOLATED && !plan->backend->in_place && facts[FACT_OWN_NETNS].works)
        return NETWORK_BY_LAUNCHER;
    if (mode == NETWORK_FILTERED)
        return NETWORK_BY_NOTHING;
    if (plan->backend->isolates != FACT_COUNT && facts[plan->backend->isolates].works)
        return NETWORK_BY_BACKEND;
    return facts[mode == NETWORK_PROXIED ? FACT_BROKER : FACT_SECCOMP].works ? NETWORK_BY_FILTER : NETWORK_BY_NOTHING;
}

static const Fact *need_of(const Plan *plan, NetworkMode mode)
{
    static const Fact bwrap = {false, "it needs the bwrap back end",
                               "use --backend bwrap, or set NETWORK_FILTER_MODE = proxied"};
    if (mode == NETWORK_FILTERED)
        return plan->backend->in_place ? &bwrap : &plan->host.facts[FACT_OWN_NETNS];
    return &plan->host.facts[mode == NETWORK_PROXIED ? FACT_BROKER : FACT_SECCOMP];
}

static bool is_available(const Plan *plan, NetworkMode mode)
{
    return mode == NETWORK_OPEN || means_for(plan, mode) != NETWORK_BY_NOTHING;
}

/* The nearest mode that the fallback allows and the host has, or -1. */
static int fallback_mode(const Plan *plan, NetworkMode asked, int fallback)
{
    const int step = fallback == FALLBACK_OPEN ? -1 : 1;
    for (int mode = (int)asked + step; fallback != FALLBACK_STRICT && mode >= 0 && mode <= NETWORK_ISOLATED;
         mode += step)
        if (is_available(plan, (NetworkMode)mode))
            return mode;
    return -1;
}

/* Whether the admin has a block list, or a lock on hosts or ports. The open network would make either void. */
static bool admin_needs_filter(const Policy *policy)
{
    bool locked = false;
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].grant == GRANT_HOST || keys[key].grant == GRANT_HOST_PORT || keys[key].grant == GRANT_JAIL_PORT)
            locked |= policy_is_closed(policy, key);
    return locked || policy->admin_set[KEY_NETWORK_BLOCKLIST];
}

/* A user's fallback must not undo what an admin asked for. */
static int allowed_fallback(const Policy *policy)
{
    const int fallback = policy_choice(policy, KEY_NETWORK_FILTER_FALLBACK);
    const bool admin_cares = policy->admin_set[KEY_NETWORK_FILTER_MODE] || admin_needs_filter(policy);
    if (fallback == FALLBACK_OPEN && admin_cares && !policy->admin_set[KEY_NETWORK_FILTER_FALLBACK])
        return FALLBACK_STRICTER;
    return fallback;
}

static NetworkMode choose_mode(Plan *plan, NetworkMode asked)
{
    if (is_available(plan, asked) || !plan->host.facts[plan->backend->works].works)
        return asked;
    const Fact *need = need_of(plan, asked);
    const int fallback = allowed_fallback(plan->policy);
    const int mode = fallback_mode(plan, asked, fallback);
    if (mode < 0)
        die("the %s network cannot be had here (%s), and NETWORK_FILTER_FALLBACK = %s allows no other. To fix this: "
            "%s. Or run without network rules: --network open",
            network_mode_name(asked), need->detail, fallback == FALLBACK_STRICT ? "strict" : "stricter", need->mend);
    plan_warn(plan, "the %s network cannot be had here (%s); by NETWORK_FILTER_FALLBACK it is %s%s. To fix this: %s",
              network_mode_name(asked), need->detail, network_mode_name(mode),
              mode == NETWORK_OPEN ? ", and no network rule is enforced" : "", need->mend);
    return (NetworkMode)mode;
}

static Rank rank_of(Origin origin)
{
    return origin.layer == LAYER_ADMIN ? RANK_ADMIN : origin.layer < LAYER_ADMIN ? RANK_SHIPPED : RANK_USER;
}

static void add_rules(Filter *filter, const Policy *policy, KeyId key)
{
    FOR_EACH (entry, policy_list(policy, key)) {
        AUTO_FREE char *origin = origin_text(entry->origin);
        Error error;
        if (!filter_add(filter, entry->text, key == KEY_NETWORK_BLOCKLIST_EXCEPT, rank_of(entry->origin), origin,
                        &error))
            die("%s: %s", origin, error.text);
    }
}

Filter network_filter(const Policy *policy)
{
    Filter filter = {0};
    add_rules(&filter, policy, KEY_NETWORK_BLOCKLIST);
    add_rules(&filter, policy, KEY_NETWORK_BLOCKLIST_EXCEPT);
    return filter;
}

NetDecision network_rule_for(const Plan *plan, const Target *target)
{
    const NetworkDetails *details = plan->network.details;
    const Filter own = plan->network.mode == NETWORK_ISOLATED ? network_filter(plan->policy) : (Filter){0};
    return filter_decide(details ? &details->gate.filter : &own, target);
}

/* The host's /etc/hosts is the gate's to read: a name that the jail resolved by itself could not be judged. */
static void plan_name_service(Plan *plan)
{
    const char *name = host_name();
    AUTO_FREE char *hosts = format("127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.0.1 %s %.*s\n",
                                   name, (int)strcspn(name, "."), name);
    view_file(&plan->view, "/etc/hosts", hosts, "the gate resolves names");
    view_file(&plan->view, "/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\noptions timeout:15 attempts:1\n",
              "the gate resolves names");
}

/* It often links into /run, which the jail does not see. */
static void plan_host_resolver(Plan *plan)
{
    AUTO_FREE char *real = realpath("/etc/resolv.conf", NULL);
    if (real && !starts_with(real, "/etc/"))
        view_rule(&plan->view, RULE_READ, "/etc/resolv.conf", "the host's resolver");
}

/* With no gate to log in for them, programs inside would be turned away by the site's proxy. */
static void warn_of_proxy_password(Plan *plan)
{
    FOR_EACH (name, &plan->env_removed)
        if (env_pattern_matches("*_proxy/i", *name) && decision_is_by_value(plan_variable_decision(plan, *name)))
            plan_warn(plan,
                      "%s is passed without its password. Use --network filtered, which logs in to the proxy from "
                      "outside the jail, or pass the password with --env %s",
                      *name, *name);
}

static void plan_gate(Plan *plan)
{
    NetworkDetails *details = xmalloc(sizeof *details);
    const bool filtered = plan->network.mode == NETWORK_FILTERED;
    if (policy_bool(plan->policy, KEY_NETWORK_ASK) && plan->request.env_is_ours)
        details->gate.ask_ms = policy_number(plan->policy, KEY_NETWORK_ASK_TIME);
    details->gate.is_locked = policy_is_closed(plan->policy, KEY_NETWORK_BLOCKLIST_EXCEPT);
    details->gate.proxied = !filtered;
    details->gate.shares_loopback = plan->network.means == NETWORK_BY_FILTER;
    details->redirects = filtered && plan->host.facts[FACT_NFTABLES].works;
    details->gate.filter = network_filter(plan->policy);
    plan_network_ports(plan, details);
    plan_site_proxy(plan, &details->gate);
    plan_proxy_variables(plan, !details->redirects);
    /* A job has nobody to ask. */
    Error error;
    if (policy_bool(plan->policy, KEY_NETWORK_ASK) && !details->gate.ask_ms)
        filter_add(&details->gate.filter, "*", false, RANK_USER, "NETWORK_ASK", &error);
    if (filtered)
        plan_name_service(plan);
    plan->network.details = details;
}

static void warn_if_unused(Plan *plan, KeyId key)
{
    const Entries *entries = policy_list(plan->policy, key);
    if (entries->count && rank_of(entries->items[entries->count - 1].origin) != RANK_SHIPPED)
        plan_warn(plan, "%s has no effect in the %s network; use --network filtered", keys[key].name,
                  network_mode_name(plan->network.mode));
}

void plan_network(Plan *plan)
{
    NetworkPlan *network = &plan->network;
    network->asked = (NetworkMode)policy_choice(plan->policy, KEY_NETWORK_FILTER_MODE);
    network->mode = choose_mode(plan, network->asked);
    if (network->asked == NETWORK_OPEN && admin_needs_filter(plan->policy) &&
        !plan->policy->admin_set[KEY_NETWORK_FILTER_MODE]) {
        plan_warn(
            plan,
            "the network is filtered, because the admin's NETWORK_BLOCKLIST, or lock on hosts or ports, cannot be "
            "enforced in the open network");
        network->mode = choose_mode(plan, NETWORK_FILTERED);
    }
    network->means = means_for(plan, network->mode);
    if (network->mode == NETWORK_OPEN) {
        plan_host_resolver(plan);
        warn_of_proxy_password(plan);
        if (network->asked == NETWORK_OPEN)
            warn_if_unused(plan, KEY_NETWORK_BLOCKLIST);
    } else if (network->mode == NETWORK_ISOLATED) {
        plan_proxy_variables(plan, false);
        warn_if_unused(plan, KEY_PUBLISH_PORTS);
        warn_if_unused(plan, KEY_HOST_PORTS);
    } else {
        plan_gate(plan);
    }
}
