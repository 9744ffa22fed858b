/* Collects the [partition] and [data] sections, and marks those that bind a jail. tighten.c applies them. */
#include <errno.h>

#include "base/files.h"
#include "base/path.h"
#include "policy/internal.h"

const Origin *restriction_line(const Restriction *restriction, KeyId key)
{
    FOR_EACH (line, &restriction->lines)
        if (equal(line->text, keys[key].name))
            return &line->origin;
    return NULL;
}

static void mark_line(Restriction *restriction, KeyId key, Origin origin)
{
    if (!restriction_line(restriction, key))
        PUSH(&restriction->lines, (Entry){keys[key].name, origin});
}

/* Sections with one name are one section, so that a block and its exception may be in different files. */
static Restriction *restriction_for(const Policy *policy, Restrictions *all, const Assignment *line)
{
    const Origin header = {line->origin.layer, line->origin.file, line->header_line};
    const Entry written = {line->section_name, header};
    const char *name =
        line->section == SECTION_DATA ? expand_entry(policy, KEY_HOME_READONLY, &written).text : written.text;
    FOR_EACH (known, all)
        if (known->kind == line->section && equal(known->name, name))
            return known;
    PUSH(all, (Restriction){.kind = line->section, .name = name, .origin = header});
    return &all->items[all->count - 1];
}

static void require_choice(Restriction *restriction, KeyId key, const char *least, Origin origin)
{
    Entries *value = &restriction->values[key];
    if (value->count && key_rank(key, value->items[0].text) >= key_rank(key, least))
        return;
    *value = (Entries){0};
    PUSH(value, (Entry){least, origin});
    mark_line(restriction, key, origin);
}

static bool needs_filter(const Restriction *restriction, KeyId key)
{
    const Entries *value = &restriction->values[key];
    if (key == KEY_NETWORK_FILTER_MODE)
        return value->count && !entries_have(value, "open");
    return key == KEY_NETWORK_BLOCKLIST || key == KEY_NETWORK_READ_ONLY || keys[key].grant == GRANT_HOST ||
           keys[key].grant == GRANT_HOST_PORT || keys[key].grant == GRANT_JAIL_PORT;
}

/* What a line would not achieve without another. The site's other files may have left any of these open. */
static void add_implied(Restriction *restriction, KeyId key, Origin origin)
{
    const Entries *value = &restriction->values[key];
    if (needs_filter(restriction, key)) {
        require_choice(restriction, KEY_NETWORK_FILTER_MODE, "filtered", origin);
        require_choice(restriction, KEY_NETWORK_FILTER_FALLBACK, "stricter", origin);
        require_choice(restriction, KEY_JOB_NETWORK, "fabric", origin);
    }
    if (key == KEY_NETWORK_FILTER_MODE && entries_have(value, "isolated")) {
        mark_line(restriction, KEY_CREDENTIALS, origin);
        mark_line(restriction, KEY_GIT_REMOTES, origin);
    }
    if (keys[key].flags & MAIN_KEY && keys[key].grant == GRANT_READ)
        require_choice(restriction, KEY_FOLLOW_TOOLCHAINS, "false", origin);
}

/* An empty list leaves the user nothing to ask for, which is what a lock says to the rest of the program. */
static void lock_if_empty(Restriction *restriction, KeyId key, Origin origin)
{
    if (origin.layer != LAYER_ADMIN || !(keys[key].flags & MAIN_KEY) || key_restricting(key) != RESTRICT_NARROW ||
        restriction->values[key].count)
        return;
    PUSH(&restriction->values[KEY_LOCKED], (Entry){keys[key].name, origin});
    mark_line(restriction, KEY_LOCKED, origin);
}

static void complete(Restriction *restriction)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Origin *line = restriction_line(restriction, key);
        const Origin origin = line ? *line : restriction->origin;
        if (line)
            lock_if_empty(restriction, key, origin);
        if (line || entries_name_key(&restriction->values[KEY_LOCKED], key))
            add_implied(restriction, key, origin);
    }
}

Restrictions read_restrictions(const Policy *policy, const Sources *sources, const Config *config)
{
    Restrictions all = {0};
    FOR_EACH (line, &config->assignments) {
        if (!section_restricts(line->section))
            continue;
        Restriction *restriction = restriction_for(policy, &all, line);
        Assignment adding = *line;
        /* A second "=" must not drop a protection. */
        adding.adds |= key_restricting(line->key) == RESTRICT_ADD || line->key == KEY_NETWORK_BLOCKLIST;
        merge_assignment(policy, restriction->values, &adding);
        mark_line(restriction, line->key, line->origin);
    }
    FOR_EACH (restriction, &all) {
        expand_groups(policy, restriction->values, sources);
        complete(restriction);
    }
    return all;
}

/* Whether one path is within the other. Either may be a pattern. */
static bool meet(const char *first, const char *second)
{
    AUTO_STRINGS Strings a = split(first, "/");
    AUTO_STRINGS Strings b = split(second, "/");
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (!equal(a.items[i], b.items[i]) && !name_matches(a.items[i], b.items[i]) &&
            !name_matches(b.items[i], a.items[i]))
            return false;
    return true;
}

bool data_meets(const Restriction *restriction, const char *pattern)
{
    AUTO_FREE char *data = resolve_start(restriction->name);
    AUTO_FREE char *other = resolve_start(pattern);
    return meet(data, other) || meet(restriction->name, pattern);
}

bool mark_data_at(Policy *policy, const char *path, const char *reason)
{
    bool found = false;
    FOR_EACH (restriction, &policy->restrictions) {
        if (restriction->kind != SECTION_DATA || !parent_matches(restriction->name, path))
            continue;
        restriction->reason = restriction->reason ? restriction->reason : reason;
        found = true;
    }
    return found;
}

void mark_partitions(Policy *policy, const Strings *partitions)
{
    FOR_EACH (restriction, &policy->restrictions) {
        if (restriction->kind == SECTION_PARTITION && !restriction->reason && !partitions->count)
            restriction->reason = "Slurm did not say which partition this job is in";
        FOR_EACH (name, partitions)
            if (restriction->kind == SECTION_PARTITION && !restriction->reason &&
                name_matches(restriction->name, *name))
                restriction->reason = format("the job is in the partition %s", *name);
    }
}

bool has_same_line(const Entries *entries, const Entry *wanted)
{
    FOR_EACH (entry, entries)
        if (entry->origin.line == wanted->origin.line && equal(entry->origin.file, wanted->origin.file) &&
            equal(entry->text, wanted->text))
            return true;
    return false;
}

bool is_from_restriction(const Policy *policy, KeyId key, const Entry *entry)
{
    FOR_EACH (restriction, &policy->restrictions)
        if (restriction->reason && has_same_line(&restriction->values[key], entry))
            return true;
    return false;
}

static void note_unknown_routes(Policy *policy, const Entries *routes)
{
    FOR_EACH (route, routes) {
        bool is_known = false;
        FOR_EACH (credential, &policy->credentials)
            is_known |= equal(credential->name, route->text);
        AUTO_FREE char *note =
            format("%s:%u: there is no [credential %s], so a launch with this line stops; add one, or correct the name",
                   route->origin.file, route->origin.line, route->text);
        if (!is_known && route->origin.line)
            strings_add_once(&policy->notes, note);
    }
}

void note_unknown_names(Policy *policy)
{
    note_unknown_routes(policy, policy_list(policy, KEY_CREDENTIALS));
    FOR_EACH (restriction, &policy->restrictions)
        note_unknown_routes(policy, &restriction->values[KEY_CREDENTIALS]);
    FOR_EACH (data, &policy->restrictions)
        if (data->kind == SECTION_DATA && !path_has_glob(data->name) && !exists(data->name) && errno == ENOENT)
            strings_take(&policy->notes,
                         format("%s:%u: %s does not exist on this host; check its spelling in the [data] header",
                                data->origin.file, data->origin.line, data->name));
}

bool has_pending(const Policy *policy, SectionKind kind)
{
    FOR_EACH (restriction, &policy->restrictions)
        if (restriction->kind == kind && !restriction->reason)
            return true;
    return false;
}

Strings binding_titles(const Policy *policy)
{
    Strings titles = {0};
    FOR_EACH (restriction, &policy->restrictions) {
        AUTO_FREE char *title = section_title(restriction->kind, restriction->name);
        if (restriction->reason)
            strings_add_once(&titles, title);
    }
    return titles;
}

char *restriction_text(const Restriction *restriction)
{
    AUTO_FREE char *title = section_title(restriction->kind, restriction->name);
    AUTO_FREE char *place = origin_text(restriction->origin);
    return format("%s (%s)", title, place);
}
