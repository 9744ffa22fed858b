/* Which credentials are to be offered through the key broker, and where each one's key comes from. */
#include <string.h>

#include "base/environment.h"
#include "base/system.h"
#include "credential/route.h"
#include "policy/variable_rules.h"
#include "survey/steps.h"

/* The active agent that is given that variable, and that one of the route's base URLs can send to the key broker. */
static const Agent *agent_using(const Survey *survey, const Policy *policy, const Credential *credential,
                                const char *variable)
{
    const Decision decision = exported_decision(policy, &survey->request.env, variable);
    FOR_EACH (agent, &policy->agents)
        FOR_EACH (url, &credential->values[KEY_URL_VARIABLES])
            if (agent->active && decision.allowed && decision.key == KEY_AGENT_KEYS &&
                entries_have(&agent->values[KEY_AGENT_KEYS], variable) &&
                entries_have(&agent->values[KEY_AGENT_ENV], url->text))
                return agent;
    return NULL;
}

/* A variable that an active agent would send is preferred. Otherwise the first that is set is used. */
static void read_variables(const Survey *survey, const Policy *policy, KeySource *source)
{
    FOR_EACH (name, &source->credential->values[KEY_SOURCE_VARIABLES]) {
        const char *value = source->agent ? NULL : usable_value(policy, &survey->request.env, name->text);
        if (value)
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

/* The command runs outside the jail, so neither it nor a path among its arguments may be a jail's to write. */
static void find_command(const Survey *survey, KeySource *source)
{
    const char *name = source->credential->name;
    FOR_EACH (word, &source->credential->values[KEY_SOURCE_COMMAND]) {
        const bool is_program = !source->command.count, is_path = *word->text == '/';
        AUTO_FREE char *found = is_program && !is_path ? find_program(survey, word->text) : xstrdup(word->text);
        if (is_program && (!found || !may_run_outside(survey, found)))
            die("the credential %s cannot run %s, which is missing or where a jail could have written it; name another",
                name, word->text);
        if (is_path && path_taint(&survey->paths, word->text))
            die("the credential %s names %s, which a jail could write; move it", name, word->text);
        strings_add(&source->command, found);
    }
}

static void add_source(Survey *survey, const Policy *policy, const Credential *credential)
{
    KeySource source = {.credential = credential,
                        .is_named = entries_have(policy_list(policy, KEY_CREDENTIALS), credential->name),
                        .key = ""};
    read_variables(survey, policy, &source);
    if (!source.is_named && !source.agent)
        return;
    if (!*source.key)
        read_key_file(survey, &source);
    if (!*source.key)
        find_command(survey, &source);
    AUTO_FREE char *tag = random_hex(16);
    /* claude asks about each new key, which it knows by the last 20 characters, so those stay the same. */
    if (*source.key || source.command.count)
        source.stand_in = format(STAND_IN_MARK "%s-in-place-of-your-key", tag);
    PUSH(&survey->keys.sources, source);
}

/* For a route's command, such as a password manager. Nothing that leads to code which a jail could have written. */
static Strings broker_environment(const Survey *survey)
{
    static const char *const copied[] = {
        "HOME", "USER", "LOGNAME", "LANG", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY"};
    static const char *const authorities[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"};
    const Strings *given = &survey->request.env;
    Strings env = {0};
    env_set(&env, "PATH", "/usr/local/bin:/usr/bin:/bin");
    for (size_t i = 0; i < COUNT(copied); i++)
        if (env_get(given, copied[i]))
            env_set(&env, copied[i], env_get(given, copied[i]));
    for (size_t i = 0; i < COUNT(authorities); i++) {
        const char *file = env_get(given, authorities[i]);
        if (file && *file == '/' && path_taint(&survey->paths, file) != TAINTED)
            env_set(&env, starts_with(authorities[i], "NODE_") ? authorities[i] : "SSL_CERT_FILE", file);
    }
    return env;
}

/* A job has no key broker. It has only the stand-ins that its submitter had. */
void survey_keys(Survey *survey, const Policy *policy)
{
    KeySurvey *found = &survey->keys;
    if (!survey->request.env_is_ours || policy_choice(policy, KEY_KEY_BROKER) == BROKER_OFF)
        return;
    FOR_EACH (credential, &policy->credentials)
        add_source(survey, policy, credential);
    if (!found->sources.count)
        return;
    found->broker_env = broker_environment(survey);
    if (policy_is_closed(policy, KEY_HOST_PORTS)) {
        filter_forbid_special_addresses(&found->own_addresses, false);
        found->knows_own_addresses = filter_forbid_own_addresses(&found->own_addresses);
    }
}
