/* How the jail's HTTPS connections get to the key broker, and how the jail comes to trust it. */
#include "base/path.h"
#include "net/site_proxy.h"
#include "plan/parts.h"
#include "state/places.h"

#define WHY "the key broker's certificate"

/* Between them, these reach OpenSSL, Go, Rust, curl and Python. The user's other such variables are replaced too. */
static const char *const always_set[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"};

static InterceptMode choose_mode(const NetworkPlan *network, const Strings *hosts)
{
    const bool is_needed = hosts->count || (network->has_gate && network->gate.read_only.rules.count);
    return !is_needed                      ? INTERCEPT_NOTHING
           : network->has_gate             ? INTERCEPT_BY_GATE
           : network->mode == NETWORK_OPEN ? INTERCEPT_OPEN
                                           : INTERCEPT_ISOLATED;
}

static void set_trust_variables(const Survey *survey, Environment *env, Notices *notices)
{
    AUTO_FREE char *all = path_join(survey->inside.run_dir, AUTHORITIES_NAME);
    AUTO_FREE char *extra = path_join(survey->inside.run_dir, EXTRA_AUTHORITIES_NAME);
    for (size_t i = 0; i < COUNT(always_set); i++)
        environment_set(env, always_set[i], all);
    FOR_EACH (name, &survey->keys.authority_variables)
        environment_set(env, *name, all);
    /* git reads only this and the system's file, which only bubblewrap can replace. */
    if (!survey->backend->can_remap)
        environment_set(env, "GIT_SSL_CAINFO", all);
    environment_set(env, "NODE_EXTRA_CA_CERTS", extra);
    FOR_EACH (path, &survey->keys.tainted_authorities)
        notice(notices,
               "the certificates in %s are not trusted while hosts are intercepted, because a jail could have written "
               "that file; move it, or add them to the system's",
               *path);
}

/* The broker applies the user's no_proxy itself. Inside, an entry must not lead a program past the broker. */
static char *no_proxy_inside(const BrokerSettings *broker)
{
    AUTO_STRINGS Strings kept = {0};
    STRINGS_ADD(&kept, "localhost", "127.0.0.1", "::1");
    FOR_EACH (entry, &broker->no_proxy) {
        bool is_harmless = broker->mode == INTERCEPT_OPEN;
        Target named;
        FOR_EACH (host, &broker->hosts)
            is_harmless &= target_parse(*host, &named) && !no_proxy_covers(WORDS(*entry), &named);
        if (is_harmless)
            strings_add_once(&kept, *entry);
    }
    return strings_join(&kept, ",");
}

static void point_at_broker(const BrokerSettings *broker, Environment *env)
{
    AUTO_FREE char *skipped = no_proxy_inside(broker);
    set_both_cases(env, "https_proxy", KEY_BROKER_ORIGIN);
    set_both_cases(env, "no_proxy", skipped);
    environment_set(env, "NODE_USE_ENV_PROXY", "1");
}

BrokerSettings plan_broker(const Assigner *to, const NetworkPlan *network, const Routes *routes)
{
    const KeySurvey *found = &to->survey->keys;
    BrokerSettings broker = {.routes = *routes,
                             .read_only = network->gate.read_only,
                             .https_proxy = "",
                             .http_proxy = "",
                             .usual_authorities = found->usual_authorities ? found->usual_authorities : "",
                             .extra_authorities = found->extra_authorities};
    FOR_EACH (route, routes)
        route_add_hosts(route, &broker.hosts);
    broker.mode = choose_mode(network, &broker.hosts);
    if (routes->count || broker.mode != INTERCEPT_NOTHING)
        environment_set(to->env, KEY_BROKER_VARIABLE, KEY_BROKER_ORIGIN);
    if (broker.mode == INTERCEPT_NOTHING)
        return broker;
    GateSettings site = network->gate;
    if (!network->has_gate)
        plan_site_proxy(to->policy, to->survey, &site, to->notices);
    broker.https_proxy = site.https_proxy;
    broker.http_proxy = site.http_proxy;
    broker.no_proxy = site.no_proxy;
    if (broker.mode == INTERCEPT_ISOLATED) {
        broker.rules = network_filter(to->policy);
        broker.is_locked = policy_is_closed(to->policy, KEY_NETWORK_BLOCKLIST_EXCEPT);
    }
    set_trust_variables(to->survey, to->env, to->notices);
    if (!network->has_gate)
        point_at_broker(&broker, to->env);
    return broker;
}

/* For programs that read no variable, such as git and wget with GnuTLS. */
void cover_system_authorities(const Survey *survey, const BrokerSettings *broker, Rules *rules)
{
    if (broker->mode == INTERCEPT_NOTHING || !survey->backend->can_remap)
        return;
    FOR_EACH (path, &survey->keys.system_authorities)
        add_rule(rules, (Rule){.kind = RULE_COVER,
                               .path = *path,
                               .source = path_join(survey->places.shared_dir, AUTHORITIES_NAME),
                               .why = WHY});
}
