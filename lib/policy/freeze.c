/*
 * Serialises a Policy for a job that starts later on another node. Keys are stored by name, so new keys can be added.
 */
#include <stdlib.h>

#include "base/wire.h"
#include "policy/internal.h"

#define MAGIC "agent-sandbox policy"
/*
 * Version 2 appends the profiles and the names of the keys that the admin has set or locked. Version 3 appends the
 * credentials' sections; before it, their key files were among SECRET_PATHS.
 */
enum { FORMAT = 3 };

static void put_values(Buf *out, const Entries *values, bool with_empty)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        if (!values[key].count && !with_empty)
            continue;
        put_text(out, keys[key].name);
        put_u32(out, (uint32_t)values[key].count);
        FOR_EACH (entry, &values[key]) {
            put_text(out, entry->text);
            put_u32(out, entry->origin.layer);
            put_text(out, entry->origin.file);
            put_u32(out, entry->origin.line);
        }
    }
    put_text(out, "");
}

static void put_credentials(Buf *out, const Policy *policy)
{
    put_u32(out, policy->admin_isolates);
    put_u32(out, (uint32_t)policy->credentials.count);
    FOR_EACH (credential, &policy->credentials) {
        put_text(out, credential->name);
        put_values(out, credential->values, false);
    }
}

void policy_freeze(const Policy *policy, Buf *out)
{
    put_text(out, MAGIC);
    put_u32(out, FORMAT);
    put_text(out, policy->user.home);
    put_text(out, policy->project);
    put_strings(out, &policy->config_paths);
    put_values(out, policy->values, true);
    put_u32(out, (uint32_t)policy->agents.count);
    FOR_EACH (agent, &policy->agents) {
        put_text(out, agent->name);
        put_text(out, agent->file);
        put_u32(out, agent->active);
        put_values(out, agent->values, false);
    }
    AUTO_STRINGS Strings bound = {0};
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (policy->admin_set[key])
            strings_add(&bound, keys[key].name);
    put_strings(out, &policy->profiles);
    put_strings(out, &bound);
    put_credentials(out, policy);
}

static bool matters_to_a_job(KeyId key)
{
    static const KeyId others[] = {KEY_SANDBOX_QUIET, KEY_COMMAND,    KEY_MEMORY_LIMIT,        KEY_CPU_LIMIT,
                                   KEY_DISK_LIMIT,    KEY_TIME_LIMIT, KEY_SANDBOX_NPROC_LIMIT, KEY_PUBLISH_PORTS};
    for (size_t i = 0; i < COUNT(others); i++)
        if (others[i] == key)
            return false;
    return true;
}

/* An admin's entry binds, so it differs from the same entry of a user's. */
static void put_essence(Buf *out, const char *name, const Entries *values)
{
    put_text(out, name);
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Entries *entries = matters_to_a_job(key) ? &values[key] : &(Entries){0};
        put_u32(out, (uint32_t)entries->count);
        FOR_EACH (entry, entries) {
            put_text(out, entry->text);
            put_u32(out, entry_is_admin(entry));
        }
    }
}

void policy_put_essence(const Policy *policy, Buf *out)
{
    put_text(out, policy->user.home);
    put_essence(out, policy->project, policy->values);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            put_essence(out, agent->name, agent->values);
    FOR_EACH (credential, &policy->credentials)
        put_essence(out, credential->name, credential->values);
}

static Entry get_entry(Reader *in, KeyId key)
{
    Entry entry = {.text = get_text(in)};
    const uint32_t layer = get_u32(in);
    entry.origin.layer = layer <= LAYER_OPTION ? (Layer)layer : LAYER_OPTION;
    entry.origin.file = get_text(in);
    entry.origin.line = get_u32(in);
    in->failed |= keys[key].choices && key_rank(key, entry.text) < 0;
    return entry;
}

static void get_values(Reader *in, Entries *values)
{
    for (;;) {
        AUTO_FREE char *name = get_text(in);
        KeyId key;
        Error error;
        if (!*name)
            return;
        if (!key_find(name, &key, &error))
            die("the job's policy has %s, which this version cannot enforce; submit the job again", name);
        values[key] = (Entries){0};
        for (uint32_t left = get_u32(in); left && !in->failed; left--)
            PUSH(&values[key], get_entry(in, key));
        in->failed |= keys[key].choices && keys[key].fallback && values[key].count != 1;
    }
}

static void get_agents(Reader *in, Policy *policy)
{
    for (uint32_t left = get_u32(in); left && !in->failed; left--) {
        Agent agent = {.name = get_text(in)};
        agent.file = get_text(in);
        agent.active = get_u32(in);
        get_values(in, agent.values);
        PUSH(&policy->agents, agent);
    }
}

/* Version 1 does not list the admin's keys, so they are inferred from the origins of the values. */
static void get_admin_rules(Reader *in, uint32_t version, Policy *policy)
{
    AUTO_STRINGS Strings bound = {0};
    if (version >= 2) {
        policy->profiles = get_strings(in);
        bound = get_strings(in);
    }
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        policy->admin_set[key] = strings_have(&bound, keys[key].name);
        FOR_EACH (entry, &policy->values[key])
            policy->admin_set[key] |= entry_is_admin(entry);
    }
}

static void get_credentials(Reader *in, Policy *policy)
{
    policy->admin_isolates = get_u32(in);
    for (uint32_t left = get_u32(in); left && !in->failed; left--) {
        Credential credential = {.name = get_text(in)};
        get_values(in, credential.values);
        PUSH(&policy->credentials, credential);
    }
}

const Policy *policy_thaw(const void *bytes, size_t size)
{
    Reader in = reader_of(bytes, size);
    AUTO_FREE char *magic = get_text(&in);
    const uint32_t version = get_u32(&in);
    if (!equal(magic, MAGIC) || version < 1 || version > FORMAT)
        die("the job's policy is damaged or from a newer version; submit the job again");
    Policy *policy = xmalloc(sizeof *policy);
    policy->user = *current_user();
    policy->user.home = get_text(&in);
    policy->project = get_text(&in);
    policy->config_paths = get_strings(&in);

    /* A key that is newer than the frozen policy gets its default. */
    Sources sources = {0};
    sources_read_site(&sources);
    merge_section(policy, policy->values, &sources.shipped, SECTION_NONE, NULL);
    get_values(&in, policy->values);
    get_agents(&in, policy);
    get_admin_rules(&in, version, policy);
    if (version >= 3)
        get_credentials(&in, policy);
    if (!reader_done(&in))
        die("the job's policy is damaged; submit the job again");
    narrow_credentials(policy, &sources);
    clamp(policy, &sources, true);
    policy_set_latest(policy);
    AUTO_FREE char *real = realpath(policy->project, NULL);
    if (!real || !equal(real, policy->project))
        die("the project %s is missing or has become a link on this node; use a shared file system", policy->project);
    project_check(policy);
    return policy;
}
