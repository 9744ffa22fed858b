#include "policy/policy.h"

#include "base/path.h"
#include "config/values.h"

const Entries *policy_list(const Policy *policy, KeyId key)
{
    return &policy->values[key];
}

const Entry *policy_entry(const Policy *policy, KeyId key)
{
    return policy->values[key].count ? &policy->values[key].items[0] : NULL;
}

const char *policy_text(const Policy *policy, KeyId key)
{
    return policy->values[key].count ? policy->values[key].items[0].text : NULL;
}

int policy_choice(const Policy *policy, KeyId key)
{
    const char *text = policy_text(policy, key);
    return key_rank(key, text ? text : keys[key].fallback);
}

bool policy_bool(const Policy *policy, KeyId key)
{
    return policy_choice(policy, key) == key_rank(key, "true");
}

uint64_t policy_number(const Policy *policy, KeyId key)
{
    const char *text = policy_text(policy, key);
    uint64_t number;
    return text && value_number(keys[key].type, text, &number) ? number : 0;
}

bool entry_is_admin(const Entry *entry)
{
    return entry->origin.layer == LAYER_ADMIN;
}

bool entry_is_users(const Entry *entry)
{
    return entry->origin.layer > LAYER_ADMIN || *entry->origin.file == '$';
}

Strings entries_texts(const Entries *entries)
{
    Strings texts = {0};
    FOR_EACH (entry, entries)
        strings_add(&texts, entry->text);
    return texts;
}

const Entry *entries_name_key(const Entries *names, KeyId key)
{
    KeyId named;
    FOR_EACH (entry, names)
        if (key_find(entry->text, &named, NULL) && named == key)
            return entry;
    return NULL;
}

bool entries_have(const Entries *entries, const char *text)
{
    FOR_EACH (entry, entries)
        if (equal(entry->text, text))
            return true;
    return false;
}

const Agent *policy_agent_for(const Policy *policy, const char *command)
{
    FOR_EACH (agent, &policy->agents)
        if (entries_have(&agent->values[KEY_AGENT_COMMANDS], path_name(command)))
            return agent;
    return NULL;
}

const Agent *agent_of_command(const Policy *policy)
{
    FOR_EACH (agent, &policy->agents)
        if (agent->is_command)
            return agent;
    return NULL;
}

bool has_private_caches(const Policy *policy)
{
    const int access = policy_choice(policy, KEY_HOME_ACCESS);
    return access == HOME_TMPWRITE || access == HOME_READ;
}

bool policy_uses_own_setup(const Policy *policy)
{
    return policy_bool(policy, KEY_FOLLOW_TOOLCHAINS) && policy_list(policy, KEY_TOOL_PROFILES)->count &&
           !policy_is_closed(policy, KEY_TOOL_READONLY);
}

const char *route_objection(const Policy *policy, const char *name)
{
    FOR_EACH (credential, &policy->credentials)
        if (equal(credential->name, name))
            return credential->objection;
    return NULL;
}

SourceSettings credential_settings(const Credential *credential)
{
    const Entries *value = &credential->values[KEY_SOURCE_SETTINGS];
    return value->count ? (SourceSettings)key_rank(KEY_SOURCE_SETTINGS, value->items[0].text) : SETTINGS_NONE;
}

static const Policy *latest;

const Policy *policy_latest(void)
{
    return latest;
}

void policy_set_latest(const Policy *policy)
{
    latest = policy;
}
