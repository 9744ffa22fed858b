/* The admin clamp: what the admin's files alone would give is worked out, and each key is held to it by its rule. */
#include <stdlib.h>

#include "config/values.h"
#include "policy/internal.h"

typedef struct {
    Policy *policy;
    KeyId key;
    const Entries *bound;
    Origin rule; /* the admin's line */
} Clamp;

static const char *note(const Clamp *clamp, const Entry *attempt, const char *how)
{
    AUTO_FREE char *rule = origin_text(clamp->rule);
    AUTO_FREE char *place = attempt ? origin_text(attempt->origin) : xstrdup("your settings");
    char *text = format("%s from %s is overruled: the admin %s (%s)", keys[clamp->key].name, place, how, rule);
    strings_take(&clamp->policy->notes, text);
    return text;
}

static void note_undone(const Clamp *clamp, const Entry *attempt, const char *how)
{
    const char *text = note(clamp, attempt, how);
    if (attempt && attempt->origin.layer == LAYER_OPTION)
        clamp->policy->overruled_option = xstrdup(text);
}

static void restore(const Clamp *clamp, const Entry *attempt, const char *how)
{
    note_undone(clamp, attempt, how);
    Entries copy = {0};
    FOR_EACH (entry, clamp->bound)
        PUSH(&copy, *entry);
    clamp->policy->values[clamp->key] = copy;
}

static void pin(const Clamp *clamp)
{
    Entries *value = &clamp->policy->values[clamp->key];
    bool same = value->count == clamp->bound->count;
    for (size_t i = 0; same && i < value->count; i++)
        same = equal(value->items[i].text, clamp->bound->items[i].text);
    if (same)
        *value = *clamp->bound;
    else
        restore(clamp, value->count ? &value->items[value->count - 1] : NULL, "has locked it");
}

static void keep_floor(const Clamp *clamp)
{
    Entries *value = &clamp->policy->values[clamp->key];
    Entries merged = {0};
    size_t present = 0;
    /* The admin's entries keep their order through merging, so one pass tells whether they are all still there. */
    FOR_EACH (entry, clamp->bound) {
        while (entry_is_admin(entry) && present < value->count &&
               !(entry_is_admin(&value->items[present]) && equal(value->items[present].text, entry->text)))
            present++;
        if (entry_is_admin(entry) && present == value->count)
            PUSH(&merged, *entry);
    }
    /* The line that replaced the list gave its first entry. Nothing that was asked for is undone. */
    if (merged.count)
        note(clamp, value->count ? value->items : NULL, "has entries that stay");
    FOR_EACH (entry, &merged)
        PUSH(value, *entry);
    free(merged.items);
}

static void harden(const Clamp *clamp)
{
    const Entry *value = policy_entry(clamp->policy, clamp->key);
    AUTO_FREE char *how = format("allows nothing weaker than %s", clamp->bound->items[0].text);
    if (key_rank(clamp->key, value->text) < key_rank(clamp->key, clamp->bound->items[0].text))
        restore(clamp, value, how);
}

static void cap(const Clamp *clamp)
{
    uint64_t most;
    if (!clamp->bound->count || !value_number(keys[clamp->key].type, clamp->bound->items[0].text, &most))
        return;
    const uint64_t asked = policy_number(clamp->policy, clamp->key);
    AUTO_FREE char *how = format("allows at most %s", clamp->bound->items[0].text);
    if (!asked || asked > most)
        restore(clamp, policy_entry(clamp->policy, clamp->key), how);
}

__attribute__((nonnull)) static bool is_under_one_of(const Entry *entry, const Entries *parents)
{
    AUTO_FREE char *real = resolve_start(entry->text);
    FOR_EACH (parent, parents)
        if (equal(entry->text, parent->text) || parent_matches(parent->text, real))
            return true;
    return false;
}

static void narrow(const Clamp *clamp)
{
    Entries *value = &clamp->policy->values[clamp->key];
    Entries kept = {0};
    FOR_EACH (entry, value) {
        if (is_under_one_of(entry, clamp->bound))
            PUSH(&kept, *entry);
        else
            note_undone(clamp, entry, "allows it only to be narrowed");
    }
    *value = kept.count || !value->count ? kept : *clamp->bound;
}

/* A user's own agent profile must not be a way round a lock on the key that it stands for. */
static void lock_agent_keys(const Clamp *lock)
{
    static const struct {
        KeyId locked, agent_key;
    } twins[] = {
        {KEY_EXTRA_WRITABLE_PATHS, KEY_AGENT_STATE}, {KEY_EXTRA_WRITABLE_PATHS, KEY_AGENT_STATE_FILES},
        {KEY_HOME_WRITABLE, KEY_AGENT_STATE},        {KEY_HOME_WRITABLE, KEY_AGENT_STATE_FILES},
        {KEY_READONLY_MOUNTS, KEY_AGENT_STATE},      {KEY_READONLY_MOUNTS, KEY_AGENT_STATE_FILES},
        {KEY_READONLY_MOUNTS, KEY_AGENT_READONLY},   {KEY_HOME_READONLY, KEY_AGENT_READONLY},
        {KEY_ALLOWED_ENV_VARS, KEY_AGENT_ENV},       {KEY_ALLOWED_ENV_VARS, KEY_AGENT_KEYS},
        {KEY_SANDBOX_ENV, KEY_AGENT_FLAT_ENV},       {KEY_SANDBOX_ENV, KEY_AGENT_DEFAULT_ENV},
        {KEY_PUBLISH_PORTS, KEY_AGENT_LOGIN_PORTS},
    };
    for (size_t i = 0; i < COUNT(twins); i++) {
        FOR_EACH (agent, &lock->policy->agents) {
            Entries *value = &agent->values[twins[i].agent_key];
            if (twins[i].locked != lock->key || !agent->active)
                continue;
            Entries kept = {0};
            FOR_EACH (entry, value) {
                if (entry->origin.layer != LAYER_USER && lock->key != KEY_PUBLISH_PORTS)
                    PUSH(&kept, *entry);
                else if (entry->origin.layer == LAYER_USER)
                    note_undone(lock, entry, "has locked it");
            }
            *value = kept;
        }
    }
}

static const Entry *lock_on(const Entries *locked, KeyId key)
{
    KeyId named;
    Error ignored;
    /* These show any path too. */
    const bool follows_mounts = key == KEY_SHARED_CACHES || key == KEY_HOME_SEEDED_FILES;
    FOR_EACH (entry, locked)
        if (key_find(entry->text, &named, &ignored) &&
            (named == key || (follows_mounts && named == KEY_READONLY_MOUNTS)))
            return entry;
    return NULL;
}

static const Assignment *admin_line(const Policy *policy, const Config *admin, KeyId key, const Strings *profiles)
{
    const Assignment *last = NULL;
    FOR_EACH (line, &admin->assignments)
        if (line->key == key &&
            (line->section == SECTION_NONE || (line->section == SECTION_PROJECT && project_matches(policy, line)) ||
             (line->section == SECTION_PROFILE && strings_have(profiles, line->section_name))))
            last = line;
    return last;
}

void clamp(Policy *policy, const Sources *sources, const Strings *profiles)
{
    static void (*const rules[])(const Clamp *) = {
        [ADMIN_FLOOR] = keep_floor, [ADMIN_HARDEN] = harden, [ADMIN_NARROW] = narrow,
        [ADMIN_CAP] = cap,          [ADMIN_PINS] = pin,      [ADMIN_ONLY] = pin};
    Entries *bound = xmalloc(KEY_COUNT * sizeof *bound);
    /* With no admin file, only the admin-only keys are compared. */
    FOR_EACH (line, &sources->shipped.assignments)
        if (line->section == SECTION_NONE && (sources->admin.assignments.count || keys[line->key].admin == ADMIN_ONLY))
            merge_assignment(policy, bound, line);
    merge_section(policy, bound, &sources->admin, SECTION_NONE, NULL);
    merge_section(policy, bound, &sources->admin, SECTION_PROJECT, NULL);
    FOR_EACH (profile, profiles)
        merge_section(policy, bound, &sources->admin, SECTION_PROFILE, *profile);
    expand_groups(policy, bound, sources);

    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Entry *lock = lock_on(&bound[KEY_LOCKED], key);
        const Assignment *line = admin_line(policy, &sources->admin, key, profiles);
        Clamp clamp = {policy, key, &bound[key],
                       line ? line->origin : (Origin){LAYER_ADMIN, "only admin files may set it", 0}};
        policy->admin_set[key] = line || lock;
        if (lock) {
            clamp.rule = lock->origin;
            pin(&clamp);
            lock_agent_keys(&clamp);
        } else if (rules[keys[key].admin] && (line || keys[key].admin == ADMIN_ONLY)) {
            rules[keys[key].admin](&clamp);
        }
    }
    free(bound);
}
