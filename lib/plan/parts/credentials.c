/* Which keys the broker keeps outside, and what the jail is given in their place. */
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "net/site_proxy.h"
#include "plan/network.h"
#include "plan/parts.h"

#define STAND_IN_MARK "agent-sandbox-stand-in-"
#define MODEL_PATHS                                                                                                    \
    "*/messages */messages/count_tokens */responses */responses/compact */completions */embeddings */models "          \
    "*/models/*:*"

static const char *single(const Credential *credential, KeyId key)
{
    return credential->values[key].count ? credential->values[key].items[0].text : NULL;
}

static Strings texts_of(const Entries *entries)
{
    Strings texts = {0};
    FOR_EACH (entry, entries)
        strings_add(&texts, entry->text);
    return texts;
}

/* The active agent that is given that variable, and that can be sent to the broker by one of the route's. */
static const Agent *agent_using(const Plan *plan, const Credential *credential, const char *variable)
{
    const Decision decision = plan_variable_decision(plan, variable);
    FOR_EACH (agent, &plan->policy->agents)
        FOR_EACH (url, &credential->values[KEY_URL_VARIABLES])
            if (agent->active && decision.allowed && decision.key == KEY_AGENT_KEYS &&
                entries_have(&agent->values[KEY_AGENT_KEYS], variable) &&
                entries_have(&agent->values[KEY_AGENT_ENV], url->text))
                return agent;
    return NULL;
}

/* The first that is set; but before that, one which an active agent would send. */
static const Entry *choose_variable(const Plan *plan, const Credential *credential)
{
    const Entry *first = NULL;
    FOR_EACH (name, &credential->values[KEY_SOURCE_VARIABLES]) {
        const char *value = plan_usable_value(plan, &plan->request.env, name->text);
        if (value && *value && agent_using(plan, credential, name->text))
            return name;
        first = !first && value && *value ? name : first;
    }
    return first;
}

static bool has_admins_upstream(const Credential *credential)
{
    return credential->values[KEY_UPSTREAM].count && entry_is_admin(credential->values[KEY_UPSTREAM].items);
}

/* The user's own, else the one that the agent would use, else the route's. */
static const char *choose_upstream(const Plan *plan, const Credential *credential, const Agent *agent)
{
    const Strings set = plan_sandbox_env(plan);
    const Strings usual = agent ? texts_of(&agent->values[KEY_AGENT_DEFAULT_URLS]) : (Strings){0};
    const Strings *const sources[] = {&set, &plan->request.env, &usual};
    for (size_t i = 0; i < COUNT(sources) && !has_admins_upstream(credential); i++) {
        FOR_EACH (name, &credential->values[KEY_URL_VARIABLES]) {
            const char *url = plan_usable_value(plan, sources[i], name->text);
            if (url && *url)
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
        die("the credential %s needs an UPSTREAM, or a base URL, of the form https://HOST[:PORT][/PATH]; fix it, or "
            "set KEY_BROKER = off",
            route->name);
    route->prefix = path;
    return target;
}

static bool is_local(const Target *target)
{
    return equal(target->name, "localhost") || (target->has_address && address_is_loopback(target->address));
}

static const char *proxy_for(Plan *plan, const Route *route, const Target *target)
{
    GateSettings site = {0};
    plan_site_proxy(plan, &site);
    const char *proxy = starts_with(route->origin, "https:") ? site.https_proxy : site.http_proxy;
    return is_local(target) || no_proxy_covers(&site.no_proxy, target) ? "" : proxy;
}

static void hide_source_file(Plan *plan, const Credential *credential)
{
    plan_add_entries(plan, &credential->values[KEY_SOURCE_FILE], KEY_SOURCE_FILE, RULE_SECRET);
}

/* A file or program that a jail could have written would let it choose what is sent, or run. */
static bool find_key(Plan *plan, const Credential *credential, const Entry *variable, Route *route)
{
    const char *path = single(credential, KEY_SOURCE_FILE), *program = single(credential, KEY_SOURCE_COMMAND);
    AUTO_FREE char *text =
        !variable && path && view_tainted(&plan->view, path) != TAINTED ? plan_read_file(plan, path) : NULL;
    if (text)
        plan_note_use(plan, "SOURCE_FILE", credential->values[KEY_SOURCE_FILE].items, ACCESS_MASKED);
    route->key = variable ? env_get(&plan->request.env, variable->text)
                 : text   ? trimmed(text, strcspn(text, "\n"))
                          : "";
    if (*route->key || !program)
        return *route->key;
    char *found = *program != '/'                       ? plan_find_program(plan, program)
                  : plan_may_run_outside(plan, program) ? xstrdup(program)
                                                        : NULL;
    if (!found)
        die("the credential %s cannot run %s, which is missing or where a jail could have written it; name another",
            route->name, program);
    const Entries *words = &credential->values[KEY_SOURCE_COMMAND];
    strings_take(&route->command, found);
    for (size_t i = 1; i < words->count; i++) {
        const char *word = words->items[i].text;
        if (*word == '/' && view_tainted(&plan->view, word))
            die("the credential %s names %s, which a jail could write; move it", route->name, word);
        strings_add(&route->command, word);
    }
    return true;
}

static void set_named(Plan *plan, KeyId key, const Entry *name, const char *value)
{
    AUTO_FREE char *assignment = format("%s=%s", name->text, value);
    plan_assign_for(plan, key, name, assignment);
}

static void set_inside(Plan *plan, const Credential *credential, const Route *route, const Agent *agent)
{
    AUTO_FREE char *url = format(KEY_BROKER_ORIGIN "%s", route->prefix);
    AUTO_FREE char *upstream = format("%s%s", route->origin, route->prefix);
    const char *const words[][2] = {
        {"{key}", route->stand_in}, {"{url}", url}, {"{origin}", KEY_BROKER_ORIGIN}, {"{upstream}", upstream}};
    const Entries *variables = &credential->values[KEY_SOURCE_VARIABLES];
    const bool uses_variables = !credential->values[KEY_INSIDE_ENV].count;
    FOR_EACH (name, variables) {
        const bool was_passed = plan_get_env(plan, name->text);
        plan_remove_env(plan, name->text);
        /* To set one that would not have been there is what INSIDE_ENV does, and the same locks apply. */
        if (was_passed || (uses_variables && !agent))
            set_named(plan, was_passed ? KEY_SOURCE_VARIABLES : KEY_INSIDE_ENV, name, route->stand_in);
    }
    FOR_EACH (name, &credential->values[KEY_URL_VARIABLES]) {
        set_named(plan, KEY_URL_VARIABLES, name, url);
        strings_add_once(&plan->brokered_names, name->text);
    }
    FOR_EACH (assignment, &credential->values[KEY_INSIDE_ENV]) {
        char *text = xstrdup(assignment->text);
        for (size_t i = 0; i < COUNT(words); i++) {
            AUTO_FREE char *before = text;
            text = replaced(before, words[i][0], words[i][1]);
        }
        plan_assign_for(plan, KEY_INSIDE_ENV, assignment, text);
    }
}

static bool offers_host_port(const Plan *plan, const Target *target)
{
    PortPair pair;
    Error error;
    FOR_EACH (entry, policy_list(plan->policy, KEY_HOST_PORTS))
        if (net_port_spec_parse(entry->text, &pair, &error) && pair.host == target->port)
            return true;
    return false;
}

/* Under any of its addresses, 0.0.0.0 too. If they cannot be listed, any target may be this host. */
static bool is_this_host(const Target *target)
{
    Filter own = {0};
    filter_forbid_special_addresses(&own, false);
    const bool found = !filter_forbid_own_addresses(&own) || !filter_decide(&own, target).allowed;
    filter_free(&own);
    return found || is_local(target) || ends_with(target->name, ".localhost") || equal(target->name, host_name());
}

static bool is_locked_port(const Plan *plan, const Credential *credential, const Target *target)
{
    return policy_is_closed(plan->policy, KEY_HOST_PORTS) && !offers_host_port(plan, target) &&
           !has_admins_upstream(credential) && is_this_host(target);
}

/* A route is a way out of the jail, so what the admin has closed to the user stays closed to the user's routes. */
static const char *admins_objection(const Plan *plan, const Credential *credential, bool uses_locked_port)
{
    const Policy *policy = plan->policy;
    bool named_by_admin = false;
    FOR_EACH (name, policy_list(policy, KEY_CREDENTIALS))
        named_by_admin |= entry_is_admin(name) && equal(name->text, credential->name);
    if (has_admins_upstream(credential))
        return NULL;
    if (policy->admin_isolates && !named_by_admin)
        return "the admin's NETWORK_FILTER_MODE is isolated, and the admin's CREDENTIALS does not name it";
    return uses_locked_port ? "its upstream is a port of this host, and the admin has locked HOST_PORTS" : NULL;
}

/* The network's rules hold for the broker too, but for the built-in ones: a local model server is the user's choice. */
static bool may_reach(Plan *plan, const Credential *credential, const Target *target, bool is_named,
                      bool uses_locked_port)
{
    if (plan->network.mode == NETWORK_ISOLATED && !is_named)
        return false;
    const NetDecision decision = network_rule_for(plan, target);
    const bool is_for_commands = decision.rule && plan->inner_mode && equal(decision.rule->origin, plan->inner_mode);
    const bool lifts = is_for_commands || (is_named && !policy_is_closed(plan->policy, KEY_NETWORK_BLOCKLIST_EXCEPT));
    const char *objection = admins_objection(plan, credential, uses_locked_port);
    AUTO_BUF Buf why = {0};
    if (objection)
        buf_text(&why, objection);
    else if (!decision.allowed && (!lifts || decision.rule->binding))
        decision_explain(decision, target, &why);
    if (why.size)
        plan_warn(plan, "the key broker will not serve %s: %.*s", credential->name, (int)strcspn(why.data, "\n"),
                  why.data);
    return !why.size;
}

static void add_route(Plan *plan, const Credential *credential)
{
    const bool is_named = entries_have(policy_list(plan->policy, KEY_CREDENTIALS), credential->name);
    const Entry *variable = choose_variable(plan, credential);
    const Agent *agent = variable ? agent_using(plan, credential, variable->text) : NULL;
    if (!is_named && !agent)
        return;
    AUTO_FREE char *tag = random_hex(16);
    Route route = {.name = credential->name,
                   .stand_in = format(STAND_IN_MARK "%s", tag),
                   .header =
                       single(credential, KEY_HEADER) ? single(credential, KEY_HEADER) : "Authorization: Bearer {key}",
                   .methods = texts_of(&credential->values[KEY_METHODS]),
                   .paths = texts_of(&credential->values[KEY_PATHS])};
    const Target target = split_upstream(choose_upstream(plan, credential, agent), &route);
    if (!find_key(plan, credential, variable, &route)) {
        plan_warn(plan, "the credential %s is not offered, as none of its sources has a key that may be used",
                  route.name);
        return;
    }
    route.proxy = proxy_for(plan, &route, &target);
    set_inside(plan, credential, &route, agent);
    /* An agent keeps its model server on a locked port, but can send nothing else there. */
    const bool is_locked = is_locked_port(plan, credential, &target);
    const bool only_model = is_locked && agent && !route.paths.count;
    if (only_model)
        route.paths = split(MODEL_PATHS, " ");
    if (may_reach(plan, credential, &target, is_named, is_locked && !only_model))
        PUSH(&plan->routes, route);
}

static void tell_of_visible(Plan *plan, const Agent *agent, const char *what)
{
    if (policy_choice(plan->policy, KEY_KEY_BROKER) == BROKER_REQUIRED)
        die("KEY_BROKER is required, and %s of %s cannot be brokered; use an API key that can, or SHARE_AGENT_LOGINS = "
            "false",
            what, agent->name);
    AUTO_FREE char *topic = format("%s.%s", agent->name, path_name(what));
    if (plan_is_first_time(plan, topic))
        plan_warn(plan, "%s cannot be brokered, so it is visible to all that %s runs; this is said only once", what,
                  agent->name);
}

/* A jail may have written those settings, so they can never bring the real key in. */
static void tell_of_own_endpoint(Plan *plan, const Agent *agent)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_OWN_ENDPOINT]) {
        AUTO_FREE char *word = env_name(entry->text);
        AUTO_FREE char *path = policy_expand(plan->policy, entry->text + strlen(word) + 1);
        AUTO_FREE char *text = path ? plan_read_file(plan, path) : NULL;
        AUTO_FREE char *command = strings_join(&plan->command, " ");
        AUTO_FREE char *assigned = format("%s=", word);
        if ((text && strstr(text, word)) || strstr(command, assigned))
            plan_warn(plan,
                      "%s is set in %s, and that endpoint gets only a stand-in for the key; export it as the base URL "
                      "instead, or set KEY_BROKER = off",
                      word, text && strstr(text, word) ? path : "the command");
    }
}

static void review_agent(Plan *plan, const Agent *agent)
{
    bool has_stand_in = false;
    FOR_EACH (name, &agent->values[KEY_AGENT_KEYS]) {
        const char *value = plan_get_env(plan, name->text);
        strings_add_once(&plan->brokered_names, name->text);
        has_stand_in |= value && starts_with(value, STAND_IN_MARK);
        if (value && *value && !starts_with(value, STAND_IN_MARK))
            tell_of_visible(plan, agent, name->text);
    }
    FOR_EACH (file, &agent->values[KEY_AGENT_LOGIN_FILES])
        if (agent_login_exists(plan, file))
            tell_of_visible(plan, agent, file->text);
    if (has_stand_in)
        tell_of_own_endpoint(plan, agent);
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

/* A job has no broker: it has only the stand-ins that its submitter had. */
void plan_credentials(Plan *plan)
{
    if (!plan->request.env_is_ours)
        return;
    check_names(plan->policy);
    FOR_EACH (credential, &plan->policy->credentials) {
        hide_source_file(plan, credential);
        if (policy_choice(plan->policy, KEY_KEY_BROKER) != BROKER_OFF)
            add_route(plan, credential);
    }
    FOR_EACH (agent, &plan->policy->agents)
        if (agent->active && policy_choice(plan->policy, KEY_KEY_BROKER) != BROKER_OFF)
            review_agent(plan, agent);
    if (plan->routes.count && plan->network.means == NETWORK_BY_FILTER && !plan->host.facts[FACT_BROKER].works)
        die("the key broker cannot be reached from an isolated network here: %s", plan->host.facts[FACT_BROKER].mend);
}
