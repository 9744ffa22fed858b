#include "import/compare.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"

#define ABSENT "It does not exist on this host."

static Comparison because(Fate fate, const char *why)
{
    return (Comparison){fate, xstrdup(why)};
}

static const char *from_home(const Import *import, const char *path)
{
    const char *home = import->ours->user.home;
    return path_beneath(path, home) ? path_relative(path, home) : path;
}

bool has_shipped_entries(const Import *import, KeyId key)
{
    const Entries *entries = policy_list(import->ours, key);
    return keys[key].fallback || (entries->count && entries->items[0].origin.layer == LAYER_SHIPPED);
}

Strings shipped_entries(const Import *import, KeyId key)
{
    Strings texts = {0};
    FOR_EACH (entry, policy_list(import->ours, key))
        if (entry->origin.layer == LAYER_SHIPPED &&
            (key == KEY_HOME_SEEDED_FILES || import->is_for_site || path_has_glob(entry->text) || exists(entry->text)))
            strings_add(&texts, starts_with(keys[key].name, "HOME_") ? from_home(import, entry->text) : entry->text);
    return texts;
}

static char *reason_in_list(const Import *import, KeyId key, const char *value)
{
    AUTO_STRINGS Strings lines = split(import->old_defaults, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " ");
        if (words.count > 2 && equal(words.items[0], keys[key].name) && name_matches(words.items[1], value))
            return xstrdup(*line + strlen(words.items[0]) + strlen(words.items[1]) + 2);
    }
    return NULL;
}

typedef bool Relation(const char *text, const char *entry);

static bool is_matched_by(const char *text, const char *entry)
{
    return name_matches(entry, text);
}

static bool is_variable_of(const char *name, const char *entry)
{
    return env_pattern_matches(entry, name);
}

/* Our own pattern may be the same one with "/i", which ignores case. */
static bool is_same_block(const char *text, const char *entry)
{
    return equal(text, entry) || (starts_with(entry, text) && equal(entry + strlen(text), "/i"));
}

static bool any_shipped(const Entries *entries, Relation *holds, const char *text)
{
    FOR_EACH (entry, entries)
        if (entry->origin.layer <= LAYER_AGENT && holds(text, entry->text))
            return true;
    return false;
}

static bool in_ours(const Import *import, KeyId key, Relation *holds, const char *text)
{
    return any_shipped(policy_list(import->ours, key), holds, text);
}

static bool in_agents(const Import *import, KeyId key, Relation *holds, const char *text)
{
    FOR_EACH (agent, &import->ours->agents)
        if (any_shipped(&agent->values[key], holds, text))
            return true;
    return false;
}

/* NULL where it depends on the project, or on a variable that is not set. */
static char *host_path(const Import *import, KeyId key, const char *value)
{
    AUTO_FREE char *path = policy_expand(import->ours, value);
    const bool in_home = starts_with(keys[key].name, "HOME_");
    return path && (*path == '/' || in_home) ? path_from(import->ours->user.home, path) : NULL;
}

/* A launch warns about a missing path only if it comes from a user's file. */
static bool would_be_warned_of(const Import *import, const char *path)
{
    return path && !import->is_for_site && !path_has_glob(path) && !exists(path) &&
           (errno == ENOENT || errno == ENOTDIR);
}

/* If the admin also has a list, the earlier tool's missing default paths would be overruled at every launch. */
static Comparison compare_parent(const Import *import, const char *value)
{
    AUTO_FREE char *path = host_path(import, KEY_ALLOWED_PROJECT_PARENTS, value);
    const bool is_bound = import->ours->admin_set[KEY_ALLOWED_PROJECT_PARENTS];
    return is_bound && would_be_warned_of(import, path) ? because(FATE_LEFT_OUT, ABSENT)
                                                        : (Comparison){FATE_KEPT, NULL};
}

static Comparison compare_path(const Import *import, KeyId key, const char *path, bool writes)
{
    if (in_ours(import, key, is_matched_by, path) && !(import->is_for_site && keys[key].admin == ADMIN_FLOOR))
        return (Comparison){FATE_REDUNDANT, NULL};
    if (key == KEY_HOME_SEEDED_FILES || key == KEY_DEVICES)
        return (Comparison){FATE_KEPT, NULL};
    if (!writes && in_ours(import, KEY_HOME_SEEDED_FILES, equal, path))
        return because(FATE_LEFT_OUT, "The jail gets a copy of it without its secrets.");
    if (in_ours(import, KEY_PRIVATE_CACHES, equal, path))
        return because(FATE_LEFT_OUT, "Each project has its own writable cache there.");
    if (in_agents(import, KEY_AGENT_STATE, equal, path) || in_agents(import, KEY_AGENT_STATE_FILES, equal, path))
        return because(FATE_LEFT_OUT, "It is given to its agent when that is active, and hidden from other commands.");
    if (would_be_warned_of(import, path))
        return because(FATE_LEFT_OUT, ABSENT);
    if (in_ours(import, KEY_SECRET_PATHS, path_within, path) || in_agents(import, KEY_AGENT_STATE, path_within, path))
        return because(FATE_WEAKENS, "It shows credentials or private data that are otherwise hidden.");
    if (path_within(import->ours->user.home, path))
        return because(FATE_WEAKENS, "It shows far more of the host than the project needs.");
    if (writes && (key == KEY_HOME_WRITABLE || from_home(import, path) != path))
        return because(FATE_WEAKENS,
                       "The jail can change this part of your real home, which programs outside may trust.");
    return (Comparison){FATE_KEPT, NULL};
}

static Comparison compare_grant(const Import *import, KeyId key, const char *value)
{
    AUTO_FREE char *path = host_path(import, key, value);
    char *listed = reason_in_list(import, key, path ? from_home(import, path) : value);
    if (listed || !path)
        return (Comparison){listed ? FATE_LEFT_OUT : FATE_KEPT, listed};
    return compare_path(import, key, path, key == KEY_HOME_WRITABLE || key == KEY_EXTRA_WRITABLE_PATHS);
}

static Comparison compare_allowed(const Import *import, const char *name)
{
    if (in_agents(import, KEY_AGENT_KEYS, equal, name))
        return because(FATE_LEFT_OUT, "An agent's key is provided when that agent is active, through the key broker "
                                      "where there is a route. This entry would give the real key to every command.");
    if (path_has_glob(name) || in_ours(import, KEY_BLOCKED_ENV_VARS, is_variable_of, name) ||
        in_ours(import, KEY_BLOCKED_ENV_PATTERNS, is_variable_of, name))
        return because(FATE_WEAKENS, "It passes a variable that is otherwise removed as a secret.");
    return (Comparison){FATE_KEPT, NULL};
}

/* NAME:=TEXT gives the jail each ${VARIABLE} in the text. */
static Comparison compare_assignment(const Import *import, const char *assignment)
{
    for (const char *at = assignment; (at = strstr(at, "${")); at++) {
        AUTO_FREE char *name = xstrndup(at + 2, strcspn(at + 2, "}"));
        const Comparison passing = compare_allowed(import, name);
        free(passing.why);
        if (passing.fate != FATE_KEPT)
            return (Comparison){FATE_WEAKENS, format("It gives every command the real value of %s.", name)};
    }
    return (Comparison){FATE_KEPT, NULL};
}

/* Whether the value is only a copied default that would override the admin's choice. A stricter value is kept. */
static bool contests_site(const Import *import, KeyId key, const char *value)
{
    const Entry *site = keys[key].choices && !import->is_for_site ? policy_entry(import->ours, key) : NULL;
    return site && entry_is_admin(site) && equal(value, keys[key].fallback) && !equal(value, site->text) &&
           !import->has_entries[key] &&
           (keys[key].admin != ADMIN_HARDEN || key_rank(key, value) < key_rank(key, site->text));
}

static Comparison compare_other(const Import *import, KeyId key, const char *value)
{
    const char *ours = keys[key].fallback;
    char *listed = reason_in_list(import, key, value);
    if (listed)
        return (Comparison){FATE_LEFT_OUT, listed};
    if (contests_site(import, key, value))
        return because(FATE_LEFT_OUT, "It is the default, and your admin has chosen another value.");
    if (keys[key].admin == ADMIN_HARDEN && ours && key_rank(key, value) < key_rank(key, ours))
        return (Comparison){FATE_WEAKENS, format("The default is %s.", ours)};
    if (key == KEY_LANDLOCK_REQUIRED_ABI && strlen(value) == 1 && *value <= '3')
        return because(FATE_LEFT_OUT, "The landlock back end gives the protections of ABI 3 on older kernels too.");
    if (key == KEY_SANDBOX_BACKEND && (equal(value, "firejail") || equal(value, "landlock")))
        return because(FATE_WEAKENS, "By default bubblewrap is used where it works, and it protects more.");
    return (Comparison){FATE_KEPT, NULL};
}

Comparison compare_with_defaults(const Import *import, KeyId key, const char *value)
{
    switch (key) {
    case KEY_READONLY_MOUNTS:
    case KEY_HOME_READONLY:
    case KEY_HOME_WRITABLE:
    case KEY_EXTRA_WRITABLE_PATHS:
    case KEY_HOME_SEEDED_FILES:
    case KEY_DEVICES:
        return compare_grant(import, key, value);
    case KEY_ALLOWED_ENV_VARS:
        return compare_allowed(import, value);
    case KEY_ALLOWED_PROJECT_PARENTS:
        return compare_parent(import, value);
    case KEY_SANDBOX_ENV:
        return compare_assignment(import, value);
    /*
     * In an admin's file, copies of our defaults would also block the agents' own keys, which the shell tool did not.
     */
    case KEY_BLOCKED_ENV_VARS:
    case KEY_BLOCKED_ENV_PATTERNS:
        return (Comparison){in_ours(import, key, is_same_block, value) ? FATE_REDUNDANT : FATE_KEPT, NULL};
    case KEY_NETWORK_BLOCKLIST_EXCEPT:
        return because(FATE_WEAKENS, "It lifts any block on that host or port.");
    default:
        return compare_other(import, key, value);
    }
}
