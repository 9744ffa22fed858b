/* Applies assignments to values, and replaces @group by its members. */
#include <stdlib.h>
#include <string.h>

#include "config/values.h"
#include "policy/internal.h"

enum { GROUP_DEPTH_MAX = 8, HOST_RULES_MAX = 1000000 };

static void clear(Entries *entries, const Assignment *by)
{
    const bool keeps_shipped = keys[by->key].flags & KEEPS_SHIPPED;
    Entries kept = {0};
    FOR_EACH (entry, entries)
        if (keeps_shipped && entry->origin.layer == LAYER_SHIPPED)
            PUSH(&kept, *entry);
    free(entries->items);
    *entries = kept;
}

static void add_path(const Policy *policy, Entries *paths, KeyId key, const Entry *value)
{
    const Entry entry = expand_entry(policy, key, value);
    if (entry.text)
        PUSH(paths, entry);
}

/* A path that names one of the tool's settings is left for the Survey, which knows whether that file can be trusted. */
static void add_tool_path(const Policy *policy, Entries *paths, KeyId key, const Entry *value)
{
    if (strstr(value->text, SETTING_START) && (key == KEY_TOOL_KEPT || key == KEY_TOOL_READONLY))
        PUSH(paths, *value);
    else
        expand_tool_path(policy, NULL, value, paths);
}

void merge_assignment(const Policy *policy, Entries *values, const Assignment *assignment)
{
    const KeyId key = assignment->key;
    if (!assignment->adds)
        clear(&values[key], assignment);
    FOR_EACH (value, &assignment->values) {
        if (!*value->text && !key_is_list(key))
            continue;
        if (key_is_path(key))
            (keys[key].flags & IN_TOOL ? add_tool_path : add_path)(policy, &values[key], key, value);
        else
            PUSH(&values[key], *value);
    }
}

static bool is_for_person(const Policy *policy, const Config *config, KeyId key)
{
    FOR_EACH (line, &config->assignments)
        if (line->key == key && (line->section == SECTION_UNIX_GROUP || line->section == SECTION_USER) &&
            section_applies(policy, line))
            return true;
    return false;
}

/* A limit for a host and one for a person are both meant to hold. */
static bool would_loosen(const Policy *policy, const Entries *values, const Config *config, const Assignment *line)
{
    const KeyId key = line->key;
    if (line->section != SECTION_HOST || !key_is_ordered(key) || !values[key].count ||
        !is_for_person(policy, config, key))
        return false;
    const char *old = values[key].items[0].text, *new = line->values.items[0].text;
    uint64_t most, asked;
    if (keys[key].admin == ADMIN_HARDEN)
        return key_rank(key, new) < key_rank(key, old);
    return value_number(keys[key].type, old, &most) && (!value_number(keys[key].type, new, &asked) || asked > most);
}

void merge_section(const Policy *policy, Entries *values, const Config *config, SectionKind kind, const char *name)
{
    FOR_EACH (assignment, &config->assignments) {
        if (assignment->section != kind || (keys[assignment->key].flags & IN_AGENT))
            continue;
        if (name ? !equal(name, assignment->section_name) : !section_applies(policy, assignment))
            continue;
        if (would_loosen(policy, values, config, assignment))
            continue;
        const size_t before = assignment->adds ? values[assignment->key].count : 0;
        merge_assignment(policy, values, assignment);
        for (size_t i = before;
             (kind == SECTION_PROJECT || kind == SECTION_PROFILE) && i < values[assignment->key].count; i++) {
            Origin *origin = &values[assignment->key].items[i].origin;
            if (origin->layer == LAYER_USER)
                origin->layer = kind == SECTION_PROJECT ? LAYER_PROJECT : LAYER_PROFILE;
        }
    }
}

void merge_by_identity(const Policy *policy, Entries *values, const Config *config)
{
    for (size_t i = 0; i < BY_IDENTITY_COUNT; i++)
        merge_section(policy, values, config, by_identity[i], NULL);
}

Entries site_agent_value(const Policy *policy, const Sources *sources, const char *agent, KeyId key)
{
    Entries values[KEY_COUNT] = {0};
    FOR_EACH (source, &sources->agents)
        FOR_EACH (assignment, &source->config.assignments)
            if (assignment->key == key && assignment->origin.layer == LAYER_AGENT && equal(source->name, agent))
                merge_assignment(policy, values, assignment);
    return values[key];
}

typedef struct {
    const Policy *policy;
    const Sources *sources;
    Entry use;    /* the line that names the group; its members take that origin */
    bool trusted; /* for an admin or shipped rule: ignore the user's group definitions */
    Entries *out;
} GroupUse;

static bool members_from(const Config *config, const char *name, Entries *members)
{
    bool found = false;
    FOR_EACH (assignment, &config->assignments) {
        if (assignment->section != SECTION_GROUP || !equal(assignment->section_name, name))
            continue;
        found = true;
        if (!assignment->adds)
            members->count = 0;
        FOR_EACH (value, &assignment->values)
            PUSH(members, *value);
    }
    return found;
}

static bool agent_members(const GroupUse *use, const char *name, Entries *members)
{
    const bool all_active = equal(name, "agents");
    bool found = all_active;
    FOR_EACH (agent, &use->policy->agents) {
        if (all_active ? !agent->active : !equal(agent->name, name))
            continue;
        found = true;
        const Entries hosts = use->trusted ? site_agent_value(use->policy, use->sources, agent->name, KEY_AGENT_HOSTS)
                                           : agent->values[KEY_AGENT_HOSTS];
        FOR_EACH (host, &hosts)
            PUSH(members, *host);
    }
    return found;
}

static void add_rule(const GroupUse *use, const char *text, int depth)
{
    if (depth > GROUP_DEPTH_MAX || use->out->count > HOST_RULES_MAX)
        die("%s: the group %s includes itself, or has too many members; shorten it", origin_text(use->use.origin),
            use->use.text);
    if (*text != '@') {
        PUSH(use->out, (Entry){text, use->use.origin});
        return;
    }
    Entries members = {0};
    bool found = agent_members(use, text + 1, &members);
    found |= members_from(&use->sources->shipped, text + 1, &members);
    found |= members_from(&use->sources->admin, text + 1, &members);
    found |= !use->trusted && members_from(&use->sources->user, text + 1, &members);
    if (!found)
        die("%s: there is no host group %s; %s", origin_text(use->use.origin), text,
            equal(text, "@registries") ? "run agent-sandbox-ctl config registries"
                                       : "define it in a [group NAME] section");
    FOR_EACH (member, &members)
        add_rule(use, member->text, depth + 1);
    free(members.items);
}

void expand_groups(const Policy *policy, Entries *values, const Sources *sources)
{
    static const KeyId with_groups[] = {KEY_NETWORK_BLOCKLIST, KEY_NETWORK_BLOCKLIST_EXCEPT, KEY_NETWORK_READ_ONLY};
    for (size_t i = 0; i < COUNT(with_groups); i++) {
        Entries *rules = &values[with_groups[i]];
        Entries flat = {0};
        FOR_EACH (rule, rules) {
            const bool trusted = entry_is_admin(rule) || rule->origin.layer == LAYER_SHIPPED;
            add_rule(&(GroupUse){policy, sources, *rule, trusted, &flat}, rule->text, 0);
        }
        free(rules->items);
        *rules = flat;
    }
}
