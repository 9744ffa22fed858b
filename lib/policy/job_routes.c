/* The [credential] sections of the admin's files on a job's node. They can narrow a route, and never widen it. */
#include <stdlib.h>

#include "policy/internal.h"

/* Returns the last line that sets the key, or NULL. */
static const Assignment *merge_key(const Policy *policy, const Config *config, const char *name, KeyId key,
                                   Entries *values)
{
    const Assignment *last = NULL;
    FOR_EACH (line, &config->assignments) {
        if (line->section != SECTION_CREDENTIAL || line->key != key || !equal(line->section_name, name))
            continue;
        merge_assignment(policy, values, line);
        last = line;
    }
    return last;
}

static bool is_exclusion(const Entry *entry)
{
    return *entry->text == '!';
}

static bool names_any(const Entries *entries)
{
    FOR_EACH (entry, entries)
        if (!is_exclusion(entry))
            return true;
    return false;
}

/* For a list in which no entries mean everything. Returns false if the two have nothing in common. */
static bool intersect(Entries *asked, const Entries *bound)
{
    Entries kept = {0};
    FOR_EACH (entry, bound)
        if (is_exclusion(entry) || !names_any(asked) || entries_have(asked, entry->text))
            PUSH(&kept, *entry);
    FOR_EACH (entry, asked)
        if ((is_exclusion(entry) || !names_any(bound)) && !entries_have(&kept, entry->text))
            PUSH(&kept, *entry);
    const bool overlaps = names_any(&kept) || !names_any(asked);
    if (overlaps)
        *asked = kept;
    return overlaps;
}

/* Returns whether anything is left of the route. For npm and pip, INTERCEPT_HOSTS chooses among the registries. */
static bool narrow(Credential *credential, KeyId key, const Entries *bound)
{
    Entries *asked = &credential->values[key];
    const SourceSettings kind = credential_settings(credential);
    if (key == KEY_UPSTREAM)
        return !bound->count || (asked->count && intersect(asked, bound));
    if (key != KEY_INTERCEPT_HOSTS || kind == SETTINGS_NPM || kind == SETTINGS_PIP)
        return intersect(asked, bound);
    if (!asked->count || (bound->count && intersect(asked, bound)))
        return true;
    *asked = credential->values[KEY_UPSTREAM].count ? (Entries){0} : *asked;
    return !asked->count;
}

static void narrow_key(const Policy *policy, const Sources *sources, Credential *credential, KeyId key)
{
    Entries site[KEY_COUNT] = {0};
    merge_key(policy, &sources->shipped, credential->name, key, site);
    const Assignment *line = merge_key(policy, &sources->admin, credential->name, key, site);
    if (line && !narrow(credential, key, &site[key]))
        credential->objection = format("the admin's %s for it on this node (%s) is not the submitter's", keys[key].name,
                                       origin_text(line->origin));
    free(site[key].items);
}

void narrow_credentials(Policy *policy, const Sources *sources)
{
    static const KeyId limits[] = {KEY_UPSTREAM, KEY_INTERCEPT_HOSTS, KEY_METHODS, KEY_PATHS};
    FOR_EACH (credential, &policy->credentials)
        for (size_t i = 0; sources->admin.assignments.count && i < COUNT(limits); i++)
            narrow_key(policy, sources, credential, limits[i]);
}
