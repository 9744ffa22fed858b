/*
 * Applies the [partition] and [data] sections that bind a jail. Each takes away and none gives, so their order makes no
 * difference, and applying one twice changes nothing.
 */
#include <stdlib.h>

#include "config/values.h"
#include "policy/internal.h"

typedef struct {
    Policy *policy;
    const Restriction *restriction;
    KeyId key;
    const Entries *bound; /* the key's value in the restriction */
    Origin rule;
    const Entries *defaults; /* of all keys */
} Tightening;

/* `what` completes "allows ...". */
static void note_tightened(const Tightening *by, const Entry *lost, const char *what)
{
    AUTO_FREE char *title = section_title(by->restriction->kind, by->restriction->name);
    AUTO_FREE char *how = format("allows %s under %s", what, title);
    if (lost && lost->origin.layer > LAYER_ADMIN && lost->origin.file != by->rule.file)
        note_overruled(by->policy, by->key, lost, how, by->rule);
}

static void take_bound(const Tightening *by)
{
    by->policy->values[by->key] = (Entries){0};
    PUSH(&by->policy->values[by->key], by->bound->items[0]);
}

static void harden(const Tightening *by)
{
    const Entry *value = policy_entry(by->policy, by->key);
    const int least = by->bound->count ? key_rank(by->key, by->bound->items[0].text) : 0;
    /* The admin's choice of the weakest value is a permission, which such a section cannot give. */
    if (!least)
        return;
    AUTO_FREE char *what = format("nothing weaker than %s", by->bound->items[0].text);
    if (policy_choice(by->policy, by->key) < least) {
        note_tightened(by, value, what);
        take_bound(by);
    }
    by->policy->admin_set[by->key] |= by->rule.layer == LAYER_ADMIN;
}

static void cap(const Tightening *by)
{
    const uint64_t asked = policy_number(by->policy, by->key);
    uint64_t most;
    if (!by->bound->count || !value_number(keys[by->key].type, by->bound->items[0].text, &most) || !most)
        return;
    AUTO_FREE char *what = format("at most %s", by->bound->items[0].text);
    if (!asked || asked > most) {
        note_tightened(by, policy_entry(by->policy, by->key), what);
        take_bound(by);
    }
    by->policy->admin_set[by->key] |= by->rule.layer == LAYER_ADMIN;
}

static void choose_backend(const Tightening *by)
{
    const Entry *value = policy_entry(by->policy, by->key);
    if (!by->bound->count)
        return;
    if (!equal(value->text, "auto") && !equal(value->text, by->bound->items[0].text))
        note_tightened(by, value, "only bwrap");
    take_bound(by);
}

static void add_protections(const Tightening *by)
{
    Entries *value = &by->policy->values[by->key];
    FOR_EACH (entry, by->bound)
        if (!has_as_firm(value, entry))
            PUSH(value, *entry);
    by->policy->admin_set[by->key] |= by->rule.layer == LAYER_ADMIN && by->bound->count;
}

/* These stand in the Policy's lists for all to see. network_filter takes them out again, and judges them apart. */
static void add_host_rules(const Tightening *by)
{
    Entries *value = &by->policy->values[by->key];
    FOR_EACH (entry, by->bound)
        if (!has_same_line(value, entry))
            PUSH(value, *entry);
    by->policy->admin_set[by->key] |= by->rule.layer == LAYER_ADMIN && by->key == KEY_NETWORK_BLOCKLIST;
}

static const Entry *lock_from_elsewhere(const Tightening *by)
{
    FOR_EACH (lock, policy_list(by->policy, KEY_LOCKED))
        if (entries_name_key(&(Entries){lock, 1}, by->key) &&
            !has_same_line(&by->restriction->values[KEY_LOCKED], lock))
            return lock;
    return NULL;
}

/* A section may switch a route on, because its jails often have no other. The site or the user may have declined. */
static void restrict_routes(const Tightening *by)
{
    Policy *policy = by->policy;
    Entries *named = &policy->values[KEY_CREDENTIALS];
    AUTO_FREE char *title = section_title(by->restriction->kind, by->restriction->name);
    AUTO_FREE char *line = origin_text(by->rule);
    FOR_EACH (credential, &policy->credentials)
        if (!credential->objection && !entries_have(by->bound, credential->name))
            credential->objection = format("CREDENTIALS does not name it under %s (%s)", title, line);
    FOR_EACH (route, by->bound)
        if ((policy->takes_routes || entries_have(named, route->text)) && !has_as_firm(named, route) &&
            !policy->admin_isolates && !lock_from_elsewhere(by))
            PUSH(named, *route);
}

/* What a locked list grants may be there to protect, such as a tool's settings, so it is not the user's to take away.
 */
static bool is_overruled(const Tightening *by)
{
    const Entry *lock = by->rule.layer > LAYER_ADMIN ? lock_from_elsewhere(by) : NULL;
    if (lock)
        note_overruled(by->policy, by->key, &(Entry){"", by->rule}, "has locked it", lock->origin);
    return lock;
}

/* The other keys that grant the same lose what a lock would take from them, if the admin granted only the bound. */
static void narrow_equivalents(const Tightening *by)
{
    AUTO_FREE Policy *judge = xmalloc(sizeof *judge);
    *judge = (Policy){.user = by->policy->user, .project = by->policy->project};
    FOR_EACH (entry, by->bound)
        PUSH(&judge->values[by->key], (Entry){entry->text, {LAYER_ADMIN, entry->origin.file, entry->origin.line}});
    PUSH(&judge->values[KEY_LOCKED], (Entry){keys[by->key].name, by->rule});
    close_equivalents(by->policy, judge, by->key, by->defaults);
    free(judge->values[by->key].items);
    free(judge->values[KEY_LOCKED].items);
}

/* No program can run without the system's directories. */
static bool is_essential(KeyId key, const Entry *entry)
{
    return key == KEY_READONLY_MOUNTS && entry->origin.layer == LAYER_SHIPPED;
}

static void narrow(const Tightening *by)
{
    Entries *value = &by->policy->values[by->key];
    Entries kept = {0};
    if (keys[by->key].admin != ADMIN_NARROW && is_overruled(by))
        return;
    FOR_EACH (entry, value) {
        if (is_essential(by->key, entry) || entries_cover(by->policy, by->key, by->bound, entry->text)) {
            PUSH(&kept, *entry);
            continue;
        }
        keep_read_only(by->policy, by->key, entry);
        note_tightened(by, entry, by->bound->count ? "only what it lists" : "none");
    }
    /* Both sides are limits here, so what is left is what they have in common. */
    FOR_EACH (entry, by->bound)
        if (by->key == KEY_ALLOWED_PROJECT_PARENTS && !entries_have(&kept, entry->text) &&
            entries_cover(by->policy, by->key, value, entry->text))
            PUSH(&kept, *entry);
    *value = kept;
    if (keys[by->key].flags & MAIN_KEY)
        narrow_equivalents(by);
}

static void narrow_tools(const Tightening *by)
{
    if (is_overruled(by) || !restrict_tools(by->policy, by->bound, by->rule))
        return;
    const Entries settings = by->policy->values[KEY_TOOL_SETTINGS];
    select_tools(by->policy, &settings);
}

static void (*const ways[])(const Tightening *) = {
    [RESTRICT_HARDEN] = harden,          [RESTRICT_CAP] = cap,
    [RESTRICT_ADD] = add_protections,    [RESTRICT_NARROW] = narrow,
    [RESTRICT_BACKEND] = choose_backend, [RESTRICT_HOSTS] = add_host_rules,
    [RESTRICT_ROUTES] = restrict_routes, [RESTRICT_TOOLS] = narrow_tools};

static bool is_admins_line(const Restriction *restriction, KeyId key)
{
    return restriction->origin.layer == LAYER_ADMIN && restriction_line(restriction, key);
}

static void apply(Policy *policy, const Restriction *restriction, const Sources *sources, const Entries *defaults)
{
    const bool allowed_git = !policy->admin_isolates || policy->admin_set[KEY_GIT_REMOTES];
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Origin *line = restriction_line(restriction, key);
        if (line && key_restricting(key))
            ways[key_restricting(key)](
                &(Tightening){policy, restriction, key, &restriction->values[key], *line, defaults});
    }
    if (restriction_line(restriction, KEY_ALLOWED_PROJECT_PARENTS))
        policy->parents_rule = *restriction_line(restriction, KEY_ALLOWED_PROJECT_PARENTS);
    /* An admin's isolated network has only the git remotes that the admin names. */
    policy->admin_set[KEY_GIT_REMOTES] |= allowed_git && is_admins_line(restriction, KEY_GIT_REMOTES);
    policy->admin_isolates |= is_admins_line(restriction, KEY_NETWORK_FILTER_MODE) &&
                              entries_have(&restriction->values[KEY_NETWORK_FILTER_MODE], "isolated");
    if (is_admins_line(restriction, KEY_AUTORUN_GUARD) || is_admins_line(restriction, KEY_AUTORUN_FILES)) {
        policy->admin_set[KEY_AUTORUN_GUARD] = policy->admin_set[KEY_AUTORUN_FILES] = true;
        if (policy_choice(policy, KEY_AUTORUN_GUARD) != GUARD_OFF)
            restore_guarded_files(policy, sources);
    }
}

void tighten(Policy *policy, const Sources *sources)
{
    AUTO_FREE Entries *defaults = NULL;
    clamp(policy, sources, true);
    FOR_EACH (restriction, &policy->restrictions) {
        if (restriction->reason && !defaults) {
            defaults = xmalloc(KEY_COUNT * sizeof *defaults);
            merge_section(policy, defaults, &sources->shipped, SECTION_NONE, NULL);
        }
        if (restriction->reason)
            apply(policy, restriction, sources, defaults);
    }
}
