/* Which credentials are to be offered through the key broker, and where each one's key comes from. */
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/system.h"
#include "credential/route.h"
#include "policy/variable_rules.h"
#include "state/stand_in.h"
#include "survey/route_settings.h"

/* Whether the agent's requests get to the key broker, by interception or by one of the route's base URLs. */
static bool can_reach(const Agent *agent, const Credential *credential)
{
    FOR_EACH (url, &credential->values[KEY_URL_VARIABLES])
        if (entries_have(&agent->values[KEY_AGENT_ENV], url->text))
            return true;
    return credential->values[KEY_INTERCEPT_HOSTS].count;
}

/* The active agent that is given that variable, and can use the route. */
static const Agent *agent_using(const Survey *survey, const Policy *policy, const Credential *credential,
                                const char *variable)
{
    const Decision decision = exported_decision(policy, request_own_env(&survey->request), variable);
    FOR_EACH (agent, &policy->agents)
        if (agent->active && decision.allowed && decision.key == KEY_AGENT_KEYS &&
            entries_have(&agent->values[KEY_AGENT_KEYS], variable) && can_reach(agent, credential))
            return agent;
    return NULL;
}

/* A variable that an active agent would send is preferred. Otherwise the first that is set is used. */
static void read_variables(const Survey *survey, const Policy *policy, KeySource *source)
{
    FOR_EACH (name, &source->credential->values[KEY_SOURCE_VARIABLES]) {
        const char *value =
            source->agent && *source->key ? NULL : usable_value(policy, request_own_env(&survey->request), name->text);
        if (value && !source->agent)
            source->agent = agent_using(survey, policy, source->credential, name->text);
        if (value && (source->agent || !*source->key))
            source->key = value;
    }
}

/* A file that a jail could have written would let it choose what is sent upstream. */
static void read_key_file(const Survey *survey, KeySource *source)
{
    FOR_EACH (file, &source->credential->values[KEY_SOURCE_FILE]) {
        AUTO_FREE char *text =
            path_taint(&survey->paths, file->text) != TAINTED ? read_unplanted(&survey->paths, file->text) : NULL;
        source->is_from_file = text;
        source->key = text ? trimmed(text, strcspn(text, "\n")) : "";
    }
}

/* A queued job goes on without the route, as its node may lack a program that it has no need of. */
static void refuse_command(const Survey *survey, KeySource *source, const char *problem)
{
    if (!survey->request.job)
        die("%s", problem);
    source->problem = source->problem ? source->problem : problem;
}

/* The command runs outside the jail, so neither it nor a path among its arguments may be a jail's to write. */
static void find_command(const Survey *survey, KeySource *source)
{
    const char *name = source->credential->name;
    FOR_EACH (word, &source->credential->values[KEY_SOURCE_COMMAND]) {
        const bool is_program = !source->command.count, is_path = *word->text == '/';
        AUTO_FREE char *found = is_program && !is_path ? find_program(survey, word->text) : xstrdup(word->text);
        if (is_program && (!found || !may_run_outside(survey, found)))
            refuse_command(survey, source,
                           format("the credential %s cannot run %s, which is missing or where a jail could have "
                                  "written it; name another",
                                  name, word->text));
        if (is_path && path_taint(&survey->paths, word->text))
            refuse_command(survey, source,
                           format("the credential %s names %s, which a jail could write; move it", name, word->text));
        strings_add(&source->command, found ? found : word->text);
    }
}

static void pass_variable(const Survey *survey, const char *name, const char *value, KeySource *source)
{
    AUTO_STRINGS Strings parts = split(value, ":");
    FOR_EACH (part, &parts)
        if (**part == '/' && path_taint(&survey->paths, *part))
            refuse_command(survey, source,
                           format("the SOURCE_COMMAND of %s would get %s, which names %s, where a jail could write; "
                                  "unset it, or move that",
                                  source->credential->name, name, *part));
    env_set(&source->command_env, name, value);
}

static void pass_to_command(const Survey *survey, KeySource *source)
{
    FOR_EACH (assignment, request_own_env(&survey->request)) {
        AUTO_FREE char *name = env_name(*assignment);
        FOR_EACH (pattern, &source->credential->values[KEY_SOURCE_ENV])
            if (source->command.count && env_pattern_matches(pattern->text, name))
                pass_variable(survey, name, *assignment + strlen(name) + 1, source);
    }
}

/* A pattern must end in a domain, so that the key cannot go to any host whatever. */
static bool is_narrow(const NetPattern *pattern)
{
    const char *wildcard = pattern->kind == MATCH_GLOB ? strrchr(pattern->name, '*') : NULL;
    const char *domain = wildcard ? strchr(wildcard, '.') : NULL;
    return pattern->kind == MATCH_NAME || (pattern->kind == MATCH_NETWORK && pattern->bits == ADDRESS_BITS) ||
           (domain && strchr(domain + 1, '.'));
}

/* An entry whose variable is not set is left out. */
static void add_host(const Survey *survey, const Policy *policy, const Entry *entry, KeySource *source)
{
    AUTO_FREE char *text = policy_expand_with(policy, request_own_env(&survey->request), entry->text);
    NetPattern pattern = {0};
    if (!text)
        return;
    const bool is_valid = net_pattern_parse(text, false, &pattern, &(Error){0}) && is_narrow(&pattern);
    free(pattern.name);
    if (!is_valid)
        die("%s: '%s' cannot be in INTERCEPT_HOSTS; write HOST, HOST:PORT or a pattern such as *.example.org, with no "
            "https:// and no path",
            origin_text(entry->origin), text);
    AUTO_FREE char *host = pattern.port ? xstrdup(text) : format("%s:%d", text, HTTPS_PORT);
    strings_add_once(&source->hosts, host);
}

static void find_hosts(const Survey *survey, const Policy *policy, KeySource *source)
{
    FOR_EACH (entry, &source->credential->values[KEY_INTERCEPT_HOSTS])
        add_host(survey, policy, entry, source);
}

static void add_source(Survey *survey, const Policy *policy, KeySource source)
{
    if (!*source.key)
        read_variables(survey, policy, &source);
    if ((!source.is_named && !source.agent) || !find_login_command(survey, policy, &source))
        return;
    source.credential = with_line_paths(survey, policy, source.credential);
    if (!*source.key)
        read_key_file(survey, &source);
    if (!*source.key && !source.command.count)
        find_command(survey, &source);
    pass_to_command(survey, &source);
    find_hosts(survey, policy, &source);
    if (*source.key || source.command.count)
        source.stand_in = stand_in_for(source.credential->name, source.key);
    PUSH(&survey->keys.sources, source);
}

static void add_sources(Survey *survey, const Policy *policy, const Credential *credential)
{
    const Agent *agent = agent_switched_to(survey, policy, credential);
    KeySource source = {.credential = credential,
                        .is_named = entries_have(policy_list(policy, KEY_CREDENTIALS), credential->name),
                        .agent = agent,
                        .is_agents_cloud = agent,
                        .key = ""};
    if (!source.is_named && !agent) {
        add_source(survey, policy, source);
        return;
    }
    const Derivation derived = derive_routes(survey, policy, credential);
    source.advice = derived.advice;
    FOR_EACH (route, &derived.routes) {
        source.credential = route->credential;
        source.key = route->key ? route->key : "";
        add_source(survey, policy, source);
    }
    if (!derived.routes.count)
        PUSH(&survey->keys.sources, source);
}

/* For a route's command, such as a password manager. Nothing that leads to code which a jail could have written. */
static Strings broker_environment(const Survey *survey)
{
    static const char *const copied[] = {
        "HOME", "USER", "LOGNAME", "LANG", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY"};
    const Strings *given = request_own_env(&survey->request);
    Strings env = {0};
    env_set(&env, "PATH", "/usr/local/bin:/usr/bin:/bin");
    for (size_t i = 0; i < COUNT(copied); i++)
        if (env_get(given, copied[i]))
            env_set(&env, copied[i], env_get(given, copied[i]));
    FOR_EACH (name, &survey->keys.authority_variables)
        if (!strings_have(&survey->keys.tainted_authorities, env_get(given, *name)))
            env_set(&env, *name, env_get(given, *name));
    return env;
}

void survey_keys(Survey *survey, const Policy *policy)
{
    KeySurvey *found = &survey->keys;
    FOR_EACH (credential, &policy->credentials)
        if (request_has_keys(&survey->request) && policy_choice(policy, KEY_KEY_BROKER) != BROKER_OFF)
            add_sources(survey, policy, credential);
    if (found->sources.count || policy_list(policy, KEY_NETWORK_READ_ONLY)->count)
        survey_authorities(survey);
    if (!found->sources.count)
        return;
    found->broker_env = broker_environment(survey);
    if (policy_is_closed(policy, KEY_HOST_PORTS)) {
        filter_forbid_special_addresses(&found->own_addresses, false);
        found->knows_own_addresses = filter_forbid_own_addresses(&found->own_addresses);
    }
}
