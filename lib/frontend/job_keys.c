/* What a job must be told in order to plan the same routes as its submitter. */
#include <ctype.h>

#include "base/environment.h"
#include "frontend/frontend.h"

static bool is_name_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = strstr(text, word); at; at = strstr(at + 1, word))
        if ((at == text || !is_name_letter(at[-1])) && !is_name_letter(at[strlen(word)]))
            return true;
    return false;
}

/* In whichever key, so that a new key which reads a variable is covered. */
static bool credential_names(const Credential *credential, const char *name)
{
    for (KeyId key = 0; key < KEY_COUNT; key++)
        FOR_EACH (entry, &credential->values[key])
            if (has_word(entry->text, name) || (key == KEY_SOURCE_ENV && env_pattern_matches(entry->text, name)))
                return true;
    return false;
}

/* The variables from which SOURCE_SETTINGS derives routes, and which those routes do not name. */
static bool settings_read(const Credential *credential, const char *name)
{
    static const struct {
        SourceSettings kind;
        const char *patterns;
    } readers[] = {
        {SETTINGS_NPM, "npm_config_*/i XDG_CONFIG_HOME"},
        {SETTINGS_PIP, "PIP_* UV_*INDEX* UV_FIND_LINKS UV_CONFIG_FILE NETRC XDG_CONFIG_HOME"},
        {SETTINGS_GH, "GH_HOST"},
        {SETTINGS_AWS, "*_AWS_REGION"},
        {SETTINGS_GOOGLE, "GCLOUD_PROJECT"},
    };
    for (size_t i = 0; i < COUNT(readers); i++) {
        AUTO_STRINGS Strings patterns =
            split(readers[i].kind == credential_settings(credential) ? readers[i].patterns : NULL, " ");
        FOR_EACH (pattern, &patterns)
            if (env_pattern_matches(*pattern, name))
                return true;
    }
    return false;
}

/* NULL if it is not served. */
static const Route *route_of(const Plan *plan, const KeySource *source)
{
    FOR_EACH (route, &plan->broker.routes)
        if (source->stand_in && equal(route->stand_in, source->stand_in))
            return route;
    return NULL;
}

static bool is_needed(const Plan *plan, const char *name)
{
    const Survey *survey = plan->survey;
    FOR_EACH (source, &survey->keys.sources)
        if (route_of(plan, source) &&
            (credential_names(source->credential, name) || settings_read(source->credential, name)))
            return true;
    return (plan->broker.routes.count && env_get(&survey->keys.broker_env, name)) ||
           strings_have(&survey->keys.authority_variables, name) ||
           (plan->git_relay.is_offered && env_get(&plan->git_relay.env, name)) ||
           (plan->signing == SIGNING_OUTSIDE && env_get(&survey->signing.env, name));
}

Strings job_key_variables(const Plan *plan, const Strings *in_ticket)
{
    Strings needed = {0};
    FOR_EACH (variable, request_own_env(&plan->survey->request)) {
        AUTO_FREE char *name = env_name(*variable);
        if (*name && !env_get(in_ticket, name) && is_needed(plan, name))
            strings_add(&needed, *variable);
    }
    return needed;
}

Strings job_routes(const Plan *plan)
{
    Strings routes = {0};
    FOR_EACH (source, &plan->survey->keys.sources) {
        const Route *route = route_of(plan, source);
        strings_take(&routes, format("%s=%s%s", source->credential->name, route ? route->stand_in : "",
                                     route && *route->origin ? HAS_BASE_URL : ""));
    }
    return routes;
}
