/* Tool profiles. All tools' entries are merged into the Policy's own lists, and an entry's file tells whose it is. */
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "policy/internal.h"

char *tool_of_entry(const Entry *entry)
{
    const char *name = path_name(entry->origin.file), *dot = strrchr(name, '.');
    return xstrndup(name, dot ? (size_t)(dot - name) : strlen(name));
}

static void append(Entries *to, const Entries *from)
{
    FOR_EACH (entry, from)
        PUSH(to, *entry);
}

static void merge_tool(const Policy *policy, Entries *values, const ProfileSource *tool, Layer last)
{
    Entries own[KEY_COUNT] = {0};
    FOR_EACH (assignment, &tool->config.assignments)
        if (assignment->origin.layer <= last)
            merge_assignment(policy, own, assignment);
    if (!own[KEY_TOOL_COMMANDS].count)
        PUSH(&own[KEY_TOOL_COMMANDS], (Entry){tool->name, {LAYER_SHIPPED, tool->file, 0}});
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        append(&values[key], &own[key]);
        free(own[key].items);
    }
}

void merge_tools(const Policy *policy, Entries *values, const Sources *sources, Layer last)
{
    FOR_EACH (tool, &sources->tools)
        merge_tool(policy, values, tool, last);
}

static bool selects(const Entries *patterns, const Entry *entry)
{
    if (patterns->count == 1 && equal(patterns->items[0].text, "*"))
        return true;
    AUTO_FREE char *name = tool_of_entry(entry);
    bool selected = false;
    FOR_EACH (pattern, patterns) {
        const bool excepts = *pattern->text == '!';
        if (name_matches(pattern->text + excepts, name))
            selected = !excepts;
    }
    return selected;
}

static bool is_selected(const Policy *policy, const Entry *entry)
{
    return selects(policy_list(policy, KEY_TOOL_PROFILES), entry);
}

bool restrict_tools(Policy *policy, const Entries *patterns, Origin rule)
{
    Entries kept = {0};
    bool drops_any = false;
    FOR_EACH (command, policy_list(policy, KEY_TOOL_COMMANDS)) {
        AUTO_FREE char *name = tool_of_entry(command);
        if (!selects(patterns, command))
            drops_any = true;
        else if (!entries_have(&kept, name))
            PUSH(&kept, (Entry){take_pointer(&name), rule});
    }
    if (drops_any)
        policy->values[KEY_TOOL_PROFILES] = kept;
    else
        free(kept.items);
    return drops_any;
}

typedef bool EntryTest(const Policy *policy, const Entry *entry);

static Entries filtered(const Policy *policy, const Entries *entries, EntryTest *keeps)
{
    Entries kept = {0};
    FOR_EACH (entry, entries)
        if (keeps(policy, entry))
            PUSH(&kept, *entry);
    return kept;
}

static const Entry *grant_over(const Policy *policy, const char *path)
{
    static const KeyId lists[] = {KEY_READONLY_MOUNTS, KEY_HOME_READONLY, KEY_HOME_WRITABLE, KEY_EXTRA_WRITABLE_PATHS};
    const Entry *deepest = NULL;
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH (grant, policy_list(policy, lists[i]))
            if (grant->origin.layer >= LAYER_ADMIN && path_within(path, grant->text) &&
                !path_within(policy->user.home, grant->text) && (!deepest || path_within(grant->text, deepest->text)))
                deepest = grant;
    return deepest;
}

bool policy_grants_by_name(const Policy *policy, const char *path)
{
    return grant_over(policy, path) != NULL;
}

/* A person who grants the real file wants its credentials too, and one who calls it secret wants no copy either. */
static bool needs_copy(const Policy *policy, const Entry *file)
{
    const Entries *secrets = policy_list(policy, KEY_SECRET_PATHS);
    FOR_EACH (secret, secrets)
        if (secret->origin.layer > LAYER_ADMIN && equal(secret->text, file->text))
            return false;
    const Entry *grant = grant_over(policy, file->text);
    return !grant || (entries_have(secrets, file->text) && !equal(grant->text, file->text));
}

/* The shipped profiles continue the shipped HOME_SEEDED_FILES, so they end where that list is replaced or locked. */
static bool may_be_copied(const Policy *policy, const Entry *file)
{
    if (entries_name_key(policy_list(policy, KEY_LOCKED), KEY_HOME_SEEDED_FILES))
        return file->origin.layer == LAYER_AGENT;
    const Entry *first = policy_entry(policy, KEY_HOME_SEEDED_FILES);
    return file->origin.layer != LAYER_SHIPPED || (first && first->origin.layer == LAYER_SHIPPED);
}

static bool is_copied(const Policy *policy, const Entry *file)
{
    return may_be_copied(policy, file) && needs_copy(policy, file);
}

static bool is_withheld(const Policy *policy, const Entry *file)
{
    return is_selected(policy, file) && needs_copy(policy, file) &&
           !entries_have(policy_list(policy, KEY_HOME_SEEDED_FILES), file->text);
}

/* They go after the shipped entries, so that the list stays in the order of its layers. */
static void insert_new(Entries *list, const Entries *from)
{
    Entries all = {0};
    size_t next = 0;
    while (next < list->count && list->items[next].origin.layer == LAYER_SHIPPED)
        PUSH(&all, list->items[next++]);
    FOR_EACH (entry, from)
        if (!entries_have(list, entry->text))
            PUSH(&all, *entry);
    while (next < list->count)
        PUSH(&all, list->items[next++]);
    *list = all;
}

/* Takes those of `files` that fail the test out of HOME_SEEDED_FILES, unless a person has listed them there. */
static void drop_seeds(Policy *policy, const Entries *files, EntryTest *keeps)
{
    Entries *seeds = &policy->values[KEY_HOME_SEEDED_FILES];
    FOR_EACH (file, files) {
        size_t left = 0;
        if (keeps(policy, file))
            continue;
        FOR_EACH (seed, seeds)
            if (!equal(seed->text, file->text) ||
                (seed->origin.layer >= LAYER_ADMIN && !equal(seed->origin.file, file->origin.file)))
                seeds->items[left++] = *seed;
        seeds->count = left;
    }
}

void drop_granted_settings(Policy *policy)
{
    drop_seeds(policy, &policy->values[KEY_TOOL_SETTINGS], needs_copy);
    policy->values[KEY_TOOL_SETTINGS] = filtered(policy, &policy->values[KEY_TOOL_SETTINGS], needs_copy);
}

/* These only protect, so they hold whether or not their profile is on. */
static bool always_applies(KeyId key)
{
    return key == KEY_TOOL_SECRETS || key == KEY_TOOL_FILTERED || key == KEY_TOOL_HARD_LINKS;
}

void select_tools(Policy *policy, const Entries *asked_settings)
{
    Entries *values = policy->values;
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].flags & IN_TOOL && !always_applies(key))
            values[key] = filtered(policy, &values[key], is_selected);
    insert_new(&values[KEY_SECRET_PATHS], &values[KEY_TOOL_SECRETS]);
    values[KEY_TOOL_SETTINGS] = filtered(policy, &values[KEY_TOOL_SETTINGS], is_copied);
    drop_seeds(policy, asked_settings, is_selected);
    insert_new(&values[KEY_HOME_SEEDED_FILES], &values[KEY_TOOL_SETTINGS]);
    if (values[KEY_TOOL_SETTINGS].count < asked_settings->count)
        policy->withheld_settings = filtered(policy, asked_settings, is_withheld);
}
