/* An admin's rule on one key holds in every key that can grant the same thing. keys.def says which those are. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "policy/internal.h"

/* Of a key with choices, only the weakest gives the right to write. */
static KeyGrant grant_of(KeyId key, const Entry *entry)
{
    const bool only_shows = keys[key].grant == GRANT_WRITE && keys[key].choices && key_rank(key, entry->text) > 0;
    return only_shows ? GRANT_READ : keys[key].grant;
}

static bool includes(KeyGrant given, KeyGrant part)
{
    return given == part || (given == GRANT_WRITE && part == GRANT_READ);
}

static bool touches_home(const Policy *policy, KeyId key, const Entry *entry)
{
    if (keys[key].flags & AT_HOME || !key_is_path(key))
        return keys[key].flags & AT_HOME;
    AUTO_FREE char *real = resolve_start(entry->text);
    const char *const homes[] = {policy->user.home, policy->user.account_home};
    for (size_t i = 0; i < COUNT(homes); i++) {
        AUTO_FREE char *home = resolve_start(homes[i]);
        AUTO_FREE char *fixed = xstrndup(real, strcspn(real, "*?["));
        if (path_within(real, home) || parent_matches(real, home) || (!equal(fixed, real) && starts_with(home, fixed)))
            return true;
    }
    return false;
}

/* A path in the project, or in one that the admin has granted, is no news to the jail. */
static bool is_granted_anyway(const Policy *policy, KeyGrant closed, const char *path)
{
    AUTO_FREE char *real = resolve_start(path);
    if (strstr(real, "/.."))
        return false;
    for (KeyId key = 0; key < KEY_COUNT; key++)
        FOR_EACH (granted, policy_list(policy, key))
            if (key_is_path(key) && keys[key].flags & MAIN_KEY && includes(keys[key].grant, closed) &&
                entry_is_admin(granted) && parent_matches(granted->text, real))
                return true;
    return closed == GRANT_READ && path_within(real, policy->project);
}

static bool closes(const Policy *policy, KeyId locked, KeyId key, const Entry *entry)
{
    const KeyGrant closed = keys[locked].grant;
    if (!(keys[locked].flags & MAIN_KEY) || !includes(grant_of(key, entry), closed))
        return false;
    /* Other users of the node can reach a published port, so not even an agent's shipped login port is let through. */
    if (!entry_is_users(entry) && (closed != GRANT_JAIL_PORT || entry_is_admin(entry)))
        return false;
    if (keys[locked].flags & AT_HOME && !touches_home(policy, key, entry))
        return false;
    return !key_is_path(key) || !is_granted_anyway(policy, closed, entry->text);
}

const Entry *policy_lock_against(const Policy *policy, KeyId key, const Entry *entry)
{
    KeyId locked;
    FOR_EACH (lock, policy_list(policy, KEY_LOCKED))
        if (keys[key].grant && key_find(lock->text, &locked, NULL) && closes(policy, locked, key, entry))
            return lock;
    return NULL;
}

bool policy_is_closed(const Policy *policy, KeyId key)
{
    return policy_lock_against(policy, key, &(Entry){"/", {LAYER_USER, "any file", 0}});
}

/* To say again what the site says, or to choose something stricter, asks for nothing. */
static bool asks_for_more(KeyId key, const Entry *entry, const Entries *site)
{
    if (keys[key].choices)
        return site->count && key_rank(key, entry->text) < key_rank(key, site->items[0].text);
    FOR_EACH (given, site)
        if (!entry_is_users(given) && equal(given->text, entry->text))
            return false;
    return true;
}

/* What we ship is dropped in silence, unless the user has moved it to a place that would have been shown. */
static bool is_worth_a_note(KeyId key, const Entry *entry)
{
    return entry->origin.layer > LAYER_ADMIN ||
           (entry_is_users(entry) && (keys[key].grant == GRANT_WRITE || exists(entry->text)));
}

static void close_in(Policy *policy, Entries *values, const Entries *site)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Entries *usual = site ? &site[key] : &(Entries){0};
        Entries kept = {0};
        FOR_EACH (entry, &values[key]) {
            const Entry *lock = asks_for_more(key, entry, usual) ? policy_lock_against(policy, key, entry) : NULL;
            AUTO_FREE char *how = lock ? format("has locked %s", lock->text) : NULL;
            if (!lock)
                PUSH(&kept, *entry);
            else if (is_worth_a_note(key, entry))
                note_overruled(policy, key, entry, how, lock->origin);
        }
        values[key] = kept.count < values[key].count && !key_is_list(key) ? *usual : kept;
    }
}

void close_locked_grants(Policy *policy, const Entries *site)
{
    /* A job whose node has no admin file has only the locks that it was submitted with, and those have acted. */
    if (!site[KEY_LOCKED].count)
        return;
    close_in(policy, policy->values, site);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            close_in(policy, agent->values, NULL);
    FOR_EACH (credential, &policy->credentials)
        close_in(policy, credential->values, NULL);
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
