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

/* No METHODS or PATHS means all of them. Returns whether anything is left of the route. */
static bool narrow(Credential *credential, KeyId key, const Entries *bound)
{
    const Entries asked = credential->values[key];
    const bool is_limit = key == KEY_METHODS || key == KEY_PATHS;
    Entries kept = {0};
    if (!bound->count && key != KEY_INTERCEPT_HOSTS)
        return true;
    FOR_EACH (entry, bound)
        if ((is_limit && !asked.count) || entries_have(&asked, entry->text))
            PUSH(&kept, *entry);
    if (kept.count || key == KEY_INTERCEPT_HOSTS)
        credential->values[key] = kept;
    return kept.count || (key == KEY_INTERCEPT_HOSTS && (!asked.count || credential->values[KEY_UPSTREAM].count));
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
