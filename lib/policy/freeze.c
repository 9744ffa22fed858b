/*
 * Serialises a Policy for a job that starts later on another node. Keys are stored by name, so new keys can be added.
 */
#include <stdlib.h>

#include "base/system.h"
#include "base/wire.h"
#include "policy/internal.h"

#define MAGIC "agent-sandbox policy"
/*
 * Version 2 appends the profiles and the names of the keys that the admin has set or locked. Version 3 appends the
 * credentials' sections; before it, their key files were among SECRET_PATHS. Version 4 appends the restrictions.
 */
enum { FORMAT = 4 };

static void put_origin(Buf *out, Origin origin)
{
    put_u32(out, origin.layer);
    put_text(out, origin.file);
    put_u32(out, origin.line);
}

static void put_entries(Buf *out, const Entries *entries)
{
    put_u32(out, (uint32_t)entries->count);
    FOR_EACH (entry, entries) {
        put_text(out, entry->text);
        put_origin(out, entry->origin);
    }
}

static void put_values(Buf *out, const Entries *values, bool with_empty)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        if (!values[key].count && !with_empty)
            continue;
        put_text(out, keys[key].name);
        put_entries(out, &values[key]);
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

static void put_restriction(Buf *out, const Restriction *restriction)
{
    put_u32(out, restriction->kind);
    put_text(out, restriction->name);
    put_origin(out, restriction->origin);
    put_entries(out, &restriction->lines);
    put_values(out, restriction->values, false);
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
    put_u32(out, (uint32_t)policy->restrictions.count);
    FOR_EACH (restriction, &policy->restrictions) {
        put_restriction(out, restriction);
        put_text(out, restriction->reason ? restriction->reason : "");
    }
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

static Origin get_origin(Reader *in)
{
    const uint32_t layer = get_u32(in);
    Origin origin = {.layer = layer <= LAYER_OPTION ? (Layer)layer : LAYER_OPTION, .file = get_text(in)};
    origin.line = get_u32(in);
    return origin;
}

static Entry get_entry(Reader *in, KeyId key)
{
    Entry entry = {.text = get_text(in)};
    entry.origin = get_origin(in);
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

static void get_restrictions(Reader *in, Policy *policy)
{
    for (uint32_t left = get_u32(in); left && !in->failed; left--) {
        Restriction restriction = {.kind = (SectionKind)get_u32(in)};
        restriction.name = get_text(in);
        restriction.origin = get_origin(in);
        for (uint32_t lines = get_u32(in); lines && !in->failed; lines--)
            PUSH(&restriction.lines, get_entry(in, KEY_LOCKED));
        get_values(in, restriction.values);
        const char *reason = get_text(in);
        restriction.reason = *reason ? reason : NULL;
        in->failed |=
            !section_restricts(restriction.kind) || (restriction.kind == SECTION_DATA && *restriction.name != '/');
        PUSH(&policy->restrictions, restriction);
    }
}

static bool is_same_restriction(const Restriction *a, const Restriction *b)
{
    AUTO_BUF Buf first = {0};
    AUTO_BUF Buf second = {0};
    put_restriction(&first, a);
    put_restriction(&second, b);
    return first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
}

/* This host's sections hold beside those that the policy came with. One binds if its namesake does. */
static void add_own_restrictions(Policy *policy, const Sources *sources)
{
    Restrictions own = read_restrictions(policy, sources, &sources->admin);
    FOR_EACH (added, &own) {
        bool is_known = false;
        FOR_EACH (known, &policy->restrictions) {
            is_known |= is_same_restriction(known, added);
            if (known->reason && known->kind == added->kind && equal(known->name, added->name))
                added->reason = known->reason;
        }
        if (!is_known)
            PUSH(&policy->restrictions, *added);
    }
    free(own.items);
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
    policy->host = host_name();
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
    if (version >= 4)
        get_restrictions(&in, policy);
    if (!reader_done(&in))
        die("the job's policy is damaged; submit the job again");
    narrow_credentials(policy, &sources);
    add_own_restrictions(policy, &sources);
    tighten(policy, &sources);
    policy_set_latest(policy);
    AUTO_FREE char *real = realpath(policy->project, NULL);
    if (!real || !equal(real, policy->project))
        die("the project %s is missing or has become a link on this node; use a shared file system", policy->project);
    project_check(policy);
    return policy;
}
