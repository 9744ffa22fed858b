/* What is special about the routes of agents: an agent must choose among its credentials as it does with no jail. */
#include "base/environment.h"
#include "net/site_proxy.h"
#include "plan/parts.h"

static bool network_allows(const NetworkPlan *network, const Target *target)
{
    return network->has_gate ? filter_decide(&network->gate.filter, target).allowed : network->mode == NETWORK_OPEN;
}

/* Whether the agent would go to that upstream with no base URL. A route that sets INSIDE_ENV may need the broker's. */
static bool is_usual_upstream(const KeySource *source, const Route *route)
{
    const Entries *values = source->credential->values;
    AUTO_FREE char *url = format("%s%s", route->origin, route->prefix);
    bool is_usual = false;
    FOR_EACH (upstream, &values[KEY_UPSTREAM])
        is_usual = upstream->origin.layer == LAYER_SHIPPED && equal(upstream->text, url);
    FOR_EACH (name, &values[KEY_URL_VARIABLES]) {
        AUTO_FREE char *assignment = format("%s=%s", name->text, url);
        is_usual |= entries_have(&source->agent->values[KEY_AGENT_DEFAULT_URLS], assignment);
    }
    return is_usual && starts_with(url, "https://") && !values[KEY_INSIDE_ENV].count;
}

/* With a base URL an agent sends its saved login there too, or takes itself to be behind a gateway. */
static bool is_misled_by_base_url(const Assigner *to, const KeySource *source)
{
    FOR_EACH (name, &source->credential->values[KEY_URL_VARIABLES])
        if (entries_have(&source->agent->values[KEY_AGENT_GATEWAY_URLS], name->text))
            return true;
    /* An agent with batch keys is told the base URL by its stub, and only when it will use the key. */
    return !source->agent->values[KEY_AGENT_BATCH_KEYS].count && agent_has_login(to->policy, to->survey, source->agent);
}

/*
 * Other programs may have been written to read the base URL, so it gives way only where it must, and never in a route
 * that the user has named. Where it stays, the broker passes a login of the agent's own on.
 */
bool intercept_agents_provider(const Assigner *to, const NetworkPlan *network, const KeySource *source,
                               const Target *upstream, Route *route)
{
    char text[TARGET_TEXT_SIZE];
    if (!source->agent || source->is_agents_cloud || !network_allows(network, upstream))
        return false;
    route->passes_logins = source->is_named || source->keeps_base_url || !is_usual_upstream(source, route) ||
                           !is_misled_by_base_url(to, source);
    if (route->passes_logins)
        return false;
    route->hosts = (Strings){0};
    strings_add_all(&route->hosts, source->hosts.items);
    strings_add_once(&route->hosts, target_text(upstream, text));
    route->origin = route->prefix = "";
    return true;
}

static const KeptLogin *login_of(const Survey *survey, const char *route)
{
    FOR_EACH (login, &survey->agents.kept_logins)
        if (equal(login->route, route))
            return login;
    return NULL;
}

/* The helper reaches the token URL as the key broker would. */
static Strings helper_environment(const Assigner *to, const Target *issuer)
{
    const KeySurvey *found = &to->survey->keys;
    AUTO_FREE char *extra = strings_join(&found->extra_authorities, "\n");
    GateSettings site = {0};
    Strings env = {0};
    plan_site_proxy(to->policy, to->survey, &site, to->notices);
    env_set(&env, LOGIN_PROXY_VARIABLE, site_proxy_is_skipped(&site.no_proxy, issuer) ? "" : site.https_proxy);
    env_set(&env, LOGIN_USUAL_VARIABLE, found->usual_authorities ? found->usual_authorities : "");
    env_set(&env, LOGIN_EXTRA_VARIABLE, extra);
    return env;
}

bool equip_login_route(const Assigner *to, Route *route, Target *issuer)
{
    if (!login_of(to->survey, route->name) || !route->token_urls.count ||
        !origin_target(*route->token_urls.items, issuer))
        return false;
    route->command_env = helper_environment(to, issuer);
    return true;
}

const char *login_route_for(const Agent *agent, const Entry *file)
{
    const Entries *route = &agent->values[KEY_AGENT_LOGIN_ROUTE];
    return route->count && file == agent->values[KEY_AGENT_LOGIN_FILES].items ? route->items->text : NULL;
}
