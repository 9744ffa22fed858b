/* An agent that reaches its model through a cloud needs that cloud's credential, and not its maker's. */
#include "agent/providers.h"

#include "base/environment.h"
#include "plan/parts.h"

static const Credential *credential_named(const Policy *policy, const char *name)
{
    FOR_EACH (credential, &policy->credentials)
        if (equal(credential->name, name))
            return credential;
    return NULL;
}

static const KeySource *source_named(const Survey *survey, const char *name)
{
    FOR_EACH (source, &survey->keys.sources)
        if (equal(source->credential->name, name))
            return source;
    return NULL;
}

static bool is_provided(const Policy *policy, const Survey *survey, const Environment *env,
                        const Credential *credential)
{
    const KeySource *source = source_named(survey, credential->name);
    FOR_EACH (name, &credential->values[KEY_SOURCE_VARIABLES])
        if (environment_get(env, name->text) && *environment_get(env, name->text))
            return true;
    return (source && source->stand_in) || passes_own_credentials(policy, env->given, credential);
}

static char *fix_for(const Policy *policy, const Survey *survey, const char *route)
{
    const KeySource *source = source_named(survey, route);
    if (policy_choice(policy, KEY_KEY_BROKER) == BROKER_OFF)
        return format("it is set to use %s, and KEY_BROKER is off. Turn that on, or pass the keys with --env", route);
    if (!source)
        return format("it is set to use %s, and SHARE_AGENT_LOGINS is false. Add CREDENTIALS += %s", route, route);
    return format("it is set to use %s, so %s", route, source->advice ? source->advice : "give that route a key");
}

/* A jail can write the agent's settings, so they never turn a route on. */
static char *fix_for_setting(const Survey *survey, const Entry *entry, const char *route)
{
    AUTO_FREE char *word = provider_setting(entry) ? env_name(provider_setting(entry)) : NULL;
    FOR_EACH (found, &survey->found[FINDING_OWN_ENDPOINT])
        if (word && equal(found->subject, word))
            return format("%s has %s, but a jail can write that file. Add CREDENTIALS += %s, and export the cloud's "
                          "variables instead of setting them there",
                          found->text, word, route);
    return NULL;
}

static void judge_entry(const Policy *policy, const Survey *survey, const Agent *agent, const Environment *env,
                        const Entry *entry, ProviderUse *use)
{
    AUTO_FREE char *route = provider_route(entry);
    const Credential *credential = credential_named(policy, route);
    if (!credential)
        die("%s: there is no [credential %s]; add one", origin_text(entry->origin), route);
    const bool is_switched = agent_is_switched_to(policy, agent, env->given, route);
    const char *for_setting = fix_for_setting(survey, entry, route);
    if ((is_switched || for_setting || source_named(survey, route)) && is_provided(policy, survey, env, credential))
        use->is_provided = true;
    else if (!use->is_needed && (is_switched || for_setting))
        use->fix = is_switched ? fix_for(policy, survey, route) : for_setting;
    use->is_needed |= is_switched;
}

ProviderUse provider_use(const Policy *policy, const Survey *survey, const Agent *agent, const Environment *env)
{
    ProviderUse use = {0};
    FOR_EACH (entry, &agent->values[KEY_AGENT_PROVIDERS])
        judge_entry(policy, survey, agent, env, entry, &use);
    return use;
}

static bool allows_usual_hosts(const Policy *policy, const Agent *agent)
{
    FOR_EACH (host, &agent->values[KEY_AGENT_HOSTS])
        if (!entries_have(policy_list(policy, KEY_NETWORK_BLOCKLIST_EXCEPT), host->text))
            return false;
    return agent->values[KEY_AGENT_HOSTS].count && !policy_is_closed(policy, KEY_NETWORK_BLOCKLIST_EXCEPT);
}

/* Only the block of every host is lifted. A pattern is judged by one of its names. */
static void lift_catch_all(Filter *filter, const char *host)
{
    AUTO_FREE char *example = replaced(host, "*", "x");
    Target target;
    const NetRule *rule = target_parse(example, &target) ? filter_decide(filter, &target).rule : NULL;
    if (rule && !rule->exception && !rule->binding && equal(rule->text, "*"))
        filter_add(filter, host, true, RANK_SHIPPED, "AGENT_PROVIDERS", &(Error){0});
}

void allow_provider_hosts(const Policy *policy, const Survey *survey, Filter *filter)
{
    FOR_EACH (source, &survey->keys.sources) {
        if (!source->is_agents_cloud || !source->stand_in || !allows_usual_hosts(policy, source->agent))
            continue;
        Route route = {.hosts = source->hosts};
        AUTO_STRINGS Strings hosts = {0};
        FOR_EACH (url, &source->credential->values[KEY_TOKEN_URLS])
            strings_add(&route.token_urls, url->text);
        route_add_hosts(&route, &hosts);
        FOR_EACH (host, &hosts)
            lift_catch_all(filter, *host);
        strings_free(&route.token_urls);
    }
}
