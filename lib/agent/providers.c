#include "agent/providers.h"

#include <strings.h>

#include "base/environment.h"
#include "policy/variable_rules.h"

char *provider_route(const Entry *entry)
{
    return xstrndup(entry->text, strcspn(entry->text, ":"));
}

const char *provider_setting(const Entry *entry)
{
    const char *colon = strchr(entry->text, ':');
    return colon && strchr(colon, '=') ? colon + 1 : NULL;
}

static bool is_on(const Policy *policy, const Strings *env, const char *name)
{
    static const char *const off[] = {"", "0", "false", "no", "off"};
    AUTO_STRINGS Strings set = sandbox_env_filled_in(policy, env);
    const char *value = env_get(&set, name) ? env_get(&set, name) : env_get(env, name);
    for (size_t i = 0; value && i < COUNT(off); i++)
        if (strcasecmp(value, off[i]) == 0)
            return false;
    return value && (env_get(&set, name) || exported_decision(policy, env, name).allowed);
}

/* ROUTE:VARIABLE:!VARIABLE */
static bool conditions_hold(const Policy *policy, const Strings *env, const Entry *entry)
{
    AUTO_STRINGS Strings conditions = split(provider_setting(entry) ? NULL : strchr(entry->text, ':'), ":");
    FOR_EACH (name, &conditions)
        if (is_on(policy, env, *name + (**name == '!')) == (**name == '!'))
            return false;
    return conditions.count;
}

bool agent_is_switched_to(const Policy *policy, const Agent *agent, const Strings *env, const char *route)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_PROVIDERS])
        if (agent->active && starts_with(entry->text, route) && entry->text[strlen(route)] == ':' &&
            conditions_hold(policy, env, entry))
            return true;
    return false;
}

bool passes_own_credentials(const Policy *policy, const Strings *env, const Credential *credential)
{
    static const struct {
        SourceSettings settings;
        const char *variable, *file;
    } ways[] = {
        {SETTINGS_AWS, "AWS_SECRET_ACCESS_KEY", "~/.aws/credentials"},
        {SETTINGS_AWS, "AWS_BEARER_TOKEN_BEDROCK", "~/.aws/config"},
        {SETTINGS_GOOGLE, "GOOGLE_APPLICATION_CREDENTIALS", "~/.config/gcloud/application_default_credentials.json"}};
    for (size_t i = 0; i < COUNT(ways); i++) {
        if (credential_settings(credential) != ways[i].settings)
            continue;
        AUTO_STRINGS Strings set = sandbox_env_filled_in(policy, env);
        AUTO_FREE char *path = policy_expand(policy, ways[i].file);
        if (env_get(&set, ways[i].variable) || policy_grants_by_name(policy, path) ||
            (env_get(env, ways[i].variable) && exported_decision(policy, env, ways[i].variable).allowed))
            return true;
    }
    return false;
}
