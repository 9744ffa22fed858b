/* An admin's rule on one key holds in every key that can grant the same thing. keys.def says which those are. */
#include <string.h>

#include "base/path.h"
#include "policy/internal.h"

/* For a key with choices, only the weakest choice grants write access. */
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

/* An entry adds nothing if the admin already grants its path, or if it only reads a path in the project. */
static bool is_granted_anyway(const Policy *policy, KeyGrant closed, const char *path)
{
    for (KeyId key = 0; key < KEY_COUNT; key++)
        FOR_EACH (granted, policy_list(policy, key))
            if (key_is_path(key) && keys[key].flags & MAIN_KEY && includes(keys[key].grant, closed) &&
                entry_is_admin(granted) && leads_beneath(path, granted->text))
                return true;
    /* The project's name is no pattern, whatever characters it has. */
    AUTO_FREE char *real = resolve_start(path);
    return closed == GRANT_READ && path_within(real, policy->project) && leads_beneath(path, policy->project);
}

bool is_users_own_setup(KeyId key, const Entry *entry)
{
    return keys[key].flags & IN_TOOL && key_is_path(key) && entry->origin.layer == LAYER_SHIPPED;
}

static bool closes(const Policy *policy, KeyId locked, KeyId key, const Entry *entry)
{
    const KeyGrant closed = keys[locked].grant;
    if (!(keys[locked].flags & MAIN_KEY) || !includes(grant_of(key, entry), closed))
        return false;
    /* Other users of the node can reach a published port, so a lock also applies to an agent's shipped login port. */
    if (!entry_is_users(entry) && !is_users_own_setup(key, entry) &&
        (closed != GRANT_JAIL_PORT || entry_is_admin(entry)))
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
