/* The key broker's routes, and what the jail is given in place of the keys. survey/keys.c has found the keys. */
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "config/values.h"
#include "net/site_proxy.h"
#include "plan/parts.h"

#define MODEL_PATHS                                                                                                    \
    "*/messages */messages/count_tokens */responses */responses/compact */completions */embeddings */models "          \
    "*/models/*:*"

static const char *single(const Credential *credential, KeyId key)
{
    return credential->values[key].count ? credential->values[key].items[0].text : NULL;
}

static bool is_admins(const Credential *credential, KeyId key)
{
    return credential->values[key].count && entry_is_admin(credential->values[key].items);
}

static bool has_admins_upstream(const Credential *credential)
{
    return is_admins(credential, KEY_UPSTREAM);
}

/* The admin's upstream; else the user's base URL, the one that the agent would use, or the route's. */
static const char *choose_upstream(const Policy *policy, const Strings *given, const Credential *credential,
                                   const Agent *agent)
{
    const Strings set = sandbox_env_filled_in(policy, given);
    const Strings usual = agent ? entries_texts(&agent->values[KEY_AGENT_DEFAULT_URLS]) : (Strings){0};
    const Strings *const sources[] = {&set, given, &usual};
    for (size_t i = 0; i < COUNT(sources) && !has_admins_upstream(credential); i++) {
        FOR_EACH (name, &credential->values[KEY_URL_VARIABLES]) {
            const char *url = usable_value(policy, sources[i], name->text);
            if (url)
                return url;
        }
    }
    return single(credential, KEY_UPSTREAM);
}

static Target split_upstream(const char *url, Route *route)
{
    const char *authority = url ? strstr(url, "://") : NULL;
    const char *path = authority ? strchrnul(authority + strlen("://"), '/') : NULL;
    Target target;
    route->origin = path ? xstrndup(url, (size_t)(path - url)) : "";
    if (!path || !origin_target(route->origin, &target) || strpbrk(url, "?# "))
        die("the credential %s needs INTERCEPT_HOSTS, or an UPSTREAM or a base URL of the form "
            "https://HOST[:PORT][/PATH]; fix it, or set KEY_BROKER = off",
            route->name);
    route->prefix = path;
    return target;
}

static bool is_local(const Target *target)
{
    return equal(target->name, "localhost") || (target->has_address && address_is_loopback(target->address));
}

static const char *proxy_for(const Assigner *to, const Route *route, const Target *target)
{
    GateSettings site = {0};
    plan_site_proxy(to->policy, to->survey, &site, to->notices);
    const char *proxy = starts_with(route->origin, "https:") ? site.https_proxy : site.http_proxy;
    return site_proxy_is_skipped(&site.no_proxy, target) ? "" : proxy;
}

static void set_named(const Assigner *to, KeyId key, const Entry *name, const char *value)
{
    AUTO_FREE char *assignment = format("%s=%s", name->text, value);
    assign_configured(to, key, name, assignment);
}

/* See block_key_variables. */
static bool is_blocked_only_as_key(const Assigner *to, const Entry *name)
{
    const Decision decision = exported_decision(to->policy, to->env->given, name->text);
    return env_get(to->env->given, name->text) && decision.key == KEY_BLOCKED_ENV_PATTERNS && decision.entry &&
           equal(decision.entry->text, name->text) && equal(decision.entry->origin.file, name->origin.file);
}

static void set_inside(const Assigner *to, const Credential *credential, const Route *route, const Agent *agent)
{
    AUTO_FREE char *url = format(KEY_BROKER_ORIGIN "%s", route->prefix);
    AUTO_FREE char *upstream = format("%s%s", route->origin, route->prefix);
    const char *const words[][2] = {
        {"{key}", route->stand_in}, {"{url}", url}, {"{origin}", KEY_BROKER_ORIGIN}, {"{upstream}", upstream}};
    const Entries *variables = &credential->values[KEY_SOURCE_VARIABLES];
    const bool uses_variables = !credential->values[KEY_INSIDE_ENV].count;
    FOR_EACH (name, variables) {
        const bool was_passed = environment_get(to->env, name->text) || is_blocked_only_as_key(to, name);
        environment_remove(to->env, name->text);
        /* Setting a variable that would not have been passed counts as INSIDE_ENV, so that the same locks apply. */
        if (was_passed || (uses_variables && !agent))
            set_named(to, was_passed ? KEY_SOURCE_VARIABLES : KEY_INSIDE_ENV, name, route->stand_in);
    }
    FOR_EACH (name, &credential->values[KEY_URL_VARIABLES])
        if (*route->origin)
            set_named(to, KEY_URL_VARIABLES, name, url);
    FOR_EACH (assignment, &credential->values[KEY_INSIDE_ENV]) {
        char *text = xstrdup(assignment->text);
        for (size_t i = 0; i < COUNT(words); i++) {
            AUTO_FREE char *before = text;
            text = replaced(before, words[i][0], words[i][1]);
        }
        assign_configured(to, KEY_INSIDE_ENV, assignment, text);
    }
}

static bool offers_host_port(const Policy *policy, const Target *target)
{
    PortPair pair;
    Error error;
    FOR_EACH (entry, policy_list(policy, KEY_HOST_PORTS))
        if (net_port_spec_parse(entry->text, &pair, &error) && pair.host == target->port)
            return true;
    return false;
}

/* Under any of its addresses, 0.0.0.0 too. If they cannot be listed, any target may be this host. */
static bool is_this_host(const Survey *survey, const Target *target)
{
    return !survey->keys.knows_own_addresses || !filter_decide(&survey->keys.own_addresses, target).allowed ||
           is_local(target) || ends_with(target->name, ".localhost") || equal(target->name, survey->system.host_name);
}

static bool is_locked_port(const Policy *policy, const Survey *survey, const Target *target)
{
    return policy_is_closed(policy, KEY_HOST_PORTS) && !offers_host_port(policy, target) &&
           is_this_host(survey, target);
}

/* A route is a way out of the jail, so what the admin has closed to the user stays closed to the user's routes. */
static const char *admins_objection(const Policy *policy, const Credential *credential, bool uses_locked_port)
{
    bool named_by_admin = false;
    FOR_EACH (name, policy_list(policy, KEY_CREDENTIALS))
        named_by_admin |= entry_is_admin(name) && equal(name->text, credential->name);
    if (policy->admin_isolates && !named_by_admin)
        return "the admin's NETWORK_FILTER_MODE is isolated, and the admin's CREDENTIALS does not name it";
    return uses_locked_port ? "its upstream is a port of this host, and the admin has locked HOST_PORTS" : NULL;
}

/* The block list holds for the key broker too. The built-in blocks do not: a local model server is the user's choice.
 */
static void explain_block(const Policy *policy, const NetworkPlan *network, const char *inner_mode,
                          const KeySource *source, const Target *target, Buf *why)
{
    const Filter own = network->mode == NETWORK_ISOLATED ? network_filter(policy) : (Filter){0};
    const NetDecision decision = filter_decide(network->has_gate ? &network->gate.filter : &own, target);
    const bool is_for_commands = decision.rule && inner_mode && equal(decision.rule->origin, inner_mode);
    const bool lifts = is_for_commands || (source->is_named && !policy_is_closed(policy, KEY_NETWORK_BLOCKLIST_EXCEPT));
    if (!decision.allowed && (!lifts || decision.rule->binding))
        decision_explain(decision, target, why);
}

static Route route_of(const KeySource *source)
{
    const Credential *credential = source->credential;
    const char *header = single(credential, KEY_HEADER), *lifetime = single(credential, KEY_SOURCE_LIFETIME);
    uint64_t lifetime_ms;
    return (Route){.name = credential->name,
                   .stand_in = source->stand_in,
                   .key = source->key,
                   .command = source->command,
                   .command_env = source->command_env,
                   .lifetime_ms = lifetime && value_number(TYPE_TIME, lifetime, &lifetime_ms) ? lifetime_ms : 0,
                   .origin = "",
                   .prefix = "",
                   .header = header ? header : "",
                   .methods = entries_texts(&credential->values[KEY_METHODS]),
                   .paths = entries_texts(&credential->values[KEY_PATHS]),
                   .proxy = "",
                   .hosts = source->hosts,
                   .token_urls = entries_texts(&credential->values[KEY_TOKEN_URLS])};
}

static void tell_of_refusal(const Assigner *to, const Route *route, const char *why)
{
    notice(to->notices, "the key broker will not serve %s: %.*s", route->name, (int)strcspn(why, "\n"), why);
}

static bool is_forbidden(const Assigner *to, const Route *route)
{
    const char *objection = route_objection(to->policy, route->name);
    if (objection)
        tell_of_refusal(to, route, objection);
    return objection;
}

static bool may_use_origin(const Assigner *to, const NetworkPlan *network, const char *inner_mode,
                           const KeySource *source, const Target *target, Route *route)
{
    const Credential *credential = source->credential;
    /* If HOST_PORTS is locked, an agent may still use a model server on this host, but only the model API's paths. */
    const bool is_locked = !has_admins_upstream(credential) && is_locked_port(to->policy, to->survey, target);
    const bool only_model = is_locked && source->agent && !route->paths.count;
    if (only_model)
        route->paths = split(MODEL_PATHS, " ");
    const char *objection =
        has_admins_upstream(credential) ? NULL : admins_objection(to->policy, credential, is_locked && !only_model);
    AUTO_BUF Buf why = {0};
    if (objection)
        buf_text(&why, objection);
    else
        explain_block(to->policy, network, inner_mode, source, target, &why);
    if (why.size)
        tell_of_refusal(to, route, why.data);
    return !why.size;
}

/* The gate judges each connection to an intercepted host. In the isolated network the broker is the way out. */
static bool may_intercept(const Assigner *to, const NetworkPlan *network, const Credential *credential,
                          const Route *route)
{
    AUTO_STRINGS Strings hosts = {0};
    route_add_hosts(route, &hosts);
    if (!hosts.count || network->mode != NETWORK_ISOLATED ||
        (is_admins(credential, KEY_INTERCEPT_HOSTS) &&
         (!route->token_urls.count || is_admins(credential, KEY_TOKEN_URLS))))
        return hosts.count;
    bool uses_locked_port = false;
    Target target;
    FOR_EACH (host, &hosts)
        uses_locked_port |= target_parse(*host, &target) && is_locked_port(to->policy, to->survey, &target);
    /* An admin who has given the route its UPSTREAM has allowed no other host. */
    if (to->policy->admin_isolates && has_admins_upstream(credential))
        return false;
    const char *objection = admins_objection(to->policy, credential, uses_locked_port);
    if (objection && !*route->origin)
        tell_of_refusal(to, route, objection);
    return !objection;
}

static bool may_refresh(const Assigner *to, const NetworkPlan *network, const char *inner_mode, const KeySource *source,
                        Route *route)
{
    AUTO_BUF Buf why = {0};
    Target issuer;
    if (equip_login_route(to, route, &issuer))
        explain_block(to->policy, network, inner_mode, source, &issuer, &why);
    if (why.size)
        tell_of_refusal(to, route, why.data);
    return !why.size;
}

static void check_token_urls(const Credential *credential)
{
    Target target;
    FOR_EACH (url, &credential->values[KEY_TOKEN_URLS])
        if (!starts_with(url->text, "https://") || !origin_target(url->text, &target))
            die("%s: write '%s' in TOKEN_URLS as https://HOST[:PORT]/PATH", origin_text(url->origin), url->text);
}

static void note_missing_key(const KeySource *source, const char *name, Notices *notices)
{
    const char *variable = single(source->credential, KEY_SOURCE_VARIABLES);
    AUTO_FREE char *remedy = NULL;
    if (source->advice)
        remedy = format("; %s", source->advice);
    else if (variable)
        remedy = format("; export %s", variable);
    notice(notices, "the credential %s is not offered, as none of its sources has a key that may be used%s", name,
           remedy ? remedy : "");
}

/* The key is replaced by its stand-in even if the route is then refused, so that it never enters the jail. */
static void add_route(const Assigner *to, const NetworkPlan *network, const char *inner_mode, const KeySource *source,
                      Routes *routes)
{
    const Credential *credential = source->credential;
    const char *url = choose_upstream(to->policy, request_own_env(&to->survey->request), credential, source->agent);
    Route route = route_of(source);
    const bool needs_origin = url || (!route.hosts.count && !source->advice);
    const Target target = needs_origin ? split_upstream(url, &route) : (Target){0};
    check_token_urls(credential);
    warn_of_route_mistakes(source, to->notices);
    /* An agent that lacks its cloud's key has been warned of. */
    if (!source->stand_in && !source->is_agents_cloud)
        note_missing_key(source, route.name, to->notices);
    if (!source->stand_in)
        return;
    if (url && intercept_agents_provider(to, network, source, &target, &route))
        url = NULL;
    if (url)
        route.proxy = proxy_for(to, &route, &target);
    set_inside(to, credential, &route, source->agent);
    if ((network->mode == NETWORK_ISOLATED && !source->is_named) || is_forbidden(to, &route) ||
        (url && !may_use_origin(to, network, inner_mode, source, &target, &route)) ||
        !may_refresh(to, network, inner_mode, source, &route))
        return;
    if (!may_intercept(to, network, credential, &route))
        route.hosts = route.token_urls = (Strings){0};
    if (url || route.hosts.count)
        PUSH(routes, route);
}

static void tell_of_visible(const Assigner *to, const Agent *agent, const char *what)
{
    if (policy_choice(to->policy, KEY_KEY_BROKER) == BROKER_REQUIRED)
        die("KEY_BROKER is required, and %s of %s cannot be brokered; use an API key that can, or SHARE_AGENT_LOGINS = "
            "false",
            what, agent->name);
    AUTO_FREE char *topic = format("%s.%s", agent->name, path_name(what));
    if (is_first_time(to->survey, to->notices, topic))
        notice(to->notices, "%s cannot be brokered, so it is visible to all that %s runs; this is said only once", what,
               agent->name);
}

static void review_login(const Assigner *to, const Agent *agent, const Entry *file)
{
    const char *route = login_route_for(agent, file);
    if (file == agent_kept_login(to->policy, agent) || !agent_login_exists(to->policy, to->survey, file))
        return;
    AUTO_FREE char *topic = format("%s.%s", agent->name, path_name(file->text));
    if (!route || !to->survey->backend->can_remap)
        tell_of_visible(to, agent, file->text);
    else if (policy_choice(to->policy, KEY_KEY_BROKER) == BROKER_REQUIRED)
        die("KEY_BROKER is required, and %s cannot be brokered without its route; add CREDENTIALS += %s, or set "
            "SHARE_AGENT_LOGINS = false",
            file->text, route);
    else if (is_first_time(to->survey, to->notices, topic))
        notice(to->notices,
               "%s cannot be brokered without CREDENTIALS += %s, so it is visible to all that %s runs; this "
               "is said only once",
               file->text, route, agent->name);
}

/* A jail may have written those settings, so an endpoint in them never gets the real key. */
static void tell_of_own_endpoint(const Survey *survey, const Entry *entry, Notices *notices)
{
    AUTO_FREE char *word = env_name(entry->text);
    AUTO_FREE char *command = strings_join(&survey->request.command, " ");
    AUTO_FREE char *assigned = format("%s=", word);
    const char *place = strstr(command, assigned) ? "the command" : NULL;
    FOR_EACH (found, &survey->found[FINDING_OWN_ENDPOINT])
        place = equal(found->subject, word) ? found->text : place;
    if (place)
        notice(
            notices,
            "%s is set in %s, and that endpoint gets only a stand-in for the key; export it as the base URL instead, "
            "or set KEY_BROKER = off",
            word, place);
}

static void review_agent(const Assigner *to, const Agent *agent)
{
    bool has_stand_in = false;
    FOR_EACH (name, &agent->values[KEY_AGENT_KEYS]) {
        const char *value = environment_get(to->env, name->text);
        has_stand_in |= value && starts_with(value, STAND_IN_MARK);
        if (value && *value && !starts_with(value, STAND_IN_MARK))
            tell_of_visible(to, agent, name->text);
    }
    FOR_EACH (file, &agent->values[KEY_AGENT_LOGIN_FILES])
        review_login(to, agent, file);
    if (has_stand_in)
        FOR_EACH (entry, &agent->values[KEY_AGENT_OWN_ENDPOINT])
            tell_of_own_endpoint(to->survey, entry, to->notices);
}

static void check_names(const Policy *policy)
{
    AUTO_STRINGS Strings known = {0};
    FOR_EACH (credential, &policy->credentials)
        strings_add(&known, credential->name);
    FOR_EACH (entry, policy_list(policy, KEY_CREDENTIALS))
        if (!strings_have(&known, entry->text))
            die("%s: there is no [credential %s]; add one, or choose from: %s", origin_text(entry->origin), entry->text,
                strings_join(&known, ", "));
}

Routes plan_routes(const Assigner *to, const NetworkPlan *network, const char *inner_mode)
{
    const Fact *supervisor = &to->survey->host.facts[FACT_SUPERVISOR];
    Routes routes = {0};
    if (!request_has_keys(&to->survey->request))
        return routes;
    /* The job of an earlier version has no sections. */
    if (!to->survey->request.job)
        check_names(to->policy);
    if (policy_choice(to->policy, KEY_KEY_BROKER) == BROKER_OFF && policy_list(to->policy, KEY_CREDENTIALS)->count)
        notice(to->notices, "CREDENTIALS has no effect, because KEY_BROKER is off");
    FOR_EACH (found, &to->survey->keys.sources) {
        const KeySource source = with_real_remotes(to->policy, network, *found);
        add_route(to, network, inner_mode, &source, &routes);
    }
    FOR_EACH (agent, &to->policy->agents)
        if (agent->active && policy_choice(to->policy, KEY_KEY_BROKER) != BROKER_OFF)
            review_agent(to, agent);
    if (routes.count && network->means == NETWORK_BY_FILTER && !supervisor->works)
        die("the key broker cannot be reached from an isolated network here: %s", supervisor->fix);
    return routes;
}

void hide_key_files(const Policy *policy, const Survey *survey, Rules *rules)
{
    FOR_EACH (credential, &policy->credentials)
        add_entries(survey, rules, &credential->values[KEY_SOURCE_FILE], KEY_SOURCE_FILE, RULE_SECRET);
}
