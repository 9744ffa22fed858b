/* The part of the clamp that removes the grants that the admin's locks forbid. locks.c decides which those are. */
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "policy/internal.h"

/* An entry that repeats the site's value, or is stricter, does not ask for more. */
static bool asks_for_more(KeyId key, const Entry *entry, const Entries *site)
{
    if (keys[key].choices)
        return site->count && key_rank(key, entry->text) < key_rank(key, site->items[0].text);
    if (is_users_own_setup(key, entry))
        return true;
    FOR_EACH (given, site)
        if (!entry_is_users(given) && equal(given->text, entry->text))
            return false;
    return true;
}

/*
 * A shipped entry is dropped silently, unless the user's environment moved it to a path that would have been granted.
 */
static bool is_worth_a_note(KeyId key, const Entry *entry)
{
    return entry->origin.layer > LAYER_ADMIN ||
           (entry_is_users(entry) && (keys[key].grant == GRANT_WRITE || exists(entry->text)));
}

/* Whether a writable place is above the path, or beneath it. */
static void compare_with_writable(const Entries *values, const char *real, bool *is_inside, bool *holds_one)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        FOR_EACH (grant, &values[key]) {
            AUTO_FREE char *writable =
                keys[key].grant == GRANT_WRITE && key_is_path(key) ? resolve_start(grant->text) : NULL;
            *is_inside |= writable && parent_matches(writable, real);
            *holds_one |= writable && path_beneath(writable, real);
        }
    }
}

/* A denial holds at every depth, so it is left out where it would only take away a writable place beneath. */
void keep_read_only(Policy *policy, KeyId key, const Entry *dropped)
{
    if (keys[key].grant != GRANT_READ || !key_is_list(key) || !key_is_path(key) ||
        dropped->origin.layer < LAYER_ADMIN || path_has_glob(dropped->text) ||
        has_as_firm(&policy->values[KEY_DENIED_WRITABLE_PATHS], dropped))
        return;
    AUTO_FREE char *real = resolve_start(dropped->text);
    bool is_inside = path_within(real, policy->project), holds_one = path_beneath(policy->project, real);
    compare_with_writable(policy->values, real, &is_inside, &holds_one);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            compare_with_writable(agent->values, real, &is_inside, &holds_one);
    if (is_inside || !holds_one)
        PUSH(&policy->values[KEY_DENIED_WRITABLE_PATHS], *dropped);
}

static void close_in(Policy *policy, const Policy *judge, KeyId spared, Entries *values, const Entries *site)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Entries *usual = site ? &site[key] : &(Entries){0};
        Entries kept = {0};
        FOR_EACH (entry, &values[key]) {
            const Entry *lock =
                key != spared && asks_for_more(key, entry, usual) ? policy_lock_against(judge, key, entry) : NULL;
            AUTO_FREE char *how = lock ? format("has %s %s", judge == policy ? "locked" : "limited", lock->text) : NULL;
            if (lock && judge != policy)
                keep_read_only(policy, key, entry);
            if (!lock)
                PUSH(&kept, *entry);
            else if (is_worth_a_note(key, entry))
                note_overruled(policy, key, entry, how, lock->origin);
        }
        values[key] = kept.count < values[key].count && !key_is_list(key) ? *usual : kept;
    }
}

void close_equivalents(Policy *policy, const Policy *judge, KeyId spared, const Entries *defaults)
{
    close_in(policy, judge, spared, policy->values, defaults);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            close_in(policy, judge, spared, agent->values, NULL);
    FOR_EACH (credential, &policy->credentials)
        close_in(policy, judge, spared, credential->values, NULL);
}

void close_locked_grants(Policy *policy, const Entries *site)
{
    /* If a job's node has no locks, there is nothing to do: the submitting host has already applied its own. */
    if (site[KEY_LOCKED].count)
        close_equivalents(policy, policy, KEY_COUNT, site);
}

void restore_guarded_files(Policy *policy, const Sources *sources)
{
    FOR_EACH (agent, &policy->agents) {
        for (KeyId key = 0; key < KEY_COUNT; key++) {
            if (keys[key].grant != GRANT_AUTORUN || !(keys[key].flags & IN_AGENT))
                continue;
            const Entries site = site_agent_value(policy, sources, agent->name, key);
            FOR_EACH (entry, &site)
                if (!entries_have(&agent->values[key], entry->text))
                    PUSH(&agent->values[key], *entry);
            free(site.items);
        }
    }
}
