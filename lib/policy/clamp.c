/*
 * The admin clamp. It computes the values that the shipped and admin files alone would give, and limits each key to
 * those according to its AdminRule.
 */
#include <stdlib.h>

#include "config/values.h"
#include "policy/internal.h"
#include "policy/mail_addresses.h"
#include "remote/url.h"

typedef struct {
    Policy *policy;
    KeyId key;
    const Entries *bound; /* the key's value from the shipped and admin files alone */
    Origin rule;          /* the admin's line */
    bool is_job;
} Clamp;

static void log_overruled(Policy *policy, KeyId key, const Entry *attempt, const char *how, Origin rule)
{
    const Entry asked = attempt ? *attempt : (Entry){NULL, {LAYER_USER, "the user's settings", 0}};
    PUSH(&policy->overruled, (Overruled){keys[key].name, asked, format("the admin %s", how), rule, false});
}

void note_overruled(Policy *policy, KeyId key, const Entry *attempt, const char *how, Origin rule)
{
    AUTO_FREE char *line = origin_text(rule);
    AUTO_FREE char *place = attempt ? origin_text(attempt->origin) : xstrdup("your settings");
    AUTO_FREE char *text = format("%s from %s is overruled: %s %s (%s)", keys[key].name, place,
                                  rule.layer > LAYER_ADMIN ? "your own file" : "the admin", how, line);
    strings_add_once(&policy->notes, text);
    if (rule.layer <= LAYER_ADMIN && !(attempt && entry_is_admin(attempt)))
        log_overruled(policy, key, attempt, how, rule);
    if (attempt && attempt->origin.layer == LAYER_OPTION)
        policy->overruled_option = take_pointer(&text);
}

static void note_undone(const Clamp *clamp, const Entry *attempt, const char *how)
{
    note_overruled(clamp->policy, clamp->key, attempt, how, clamp->rule);
}

static void restore(const Clamp *clamp, const Entry *attempt, const char *how)
{
    note_undone(clamp, attempt, how);
    Entries copy = {0};
    FOR_EACH (entry, clamp->bound)
        PUSH(&copy, *entry);
    clamp->policy->values[clamp->key] = copy;
}

static void pin(const Clamp *clamp)
{
    Entries *value = &clamp->policy->values[clamp->key];
    bool same = value->count == clamp->bound->count;
    for (size_t i = 0; same && i < value->count; i++)
        same = equal(value->items[i].text, clamp->bound->items[i].text);
    FOR_EACH (entry, value)
        if (!same && !entries_have(clamp->bound, entry->text))
            log_overruled(clamp->policy, clamp->key, entry, "has locked it", clamp->rule);
    if (same)
        *value = *clamp->bound;
    else
        restore(clamp, value->count ? &value->items[value->count - 1] : NULL, "has locked it");
}

static void keep_floor(const Clamp *clamp)
{
    Entries *value = &clamp->policy->values[clamp->key];
    Entries merged = {0};
    size_t present = 0;
    /* The admin's entries keep their order through merging, so one pass tells whether they are all still there. */
    FOR_EACH (entry, clamp->bound) {
        while (entry_is_admin(entry) && present < value->count &&
               !(entry_is_admin(&value->items[present]) && equal(value->items[present].text, entry->text)))
            present++;
        if (entry_is_admin(entry) && present == value->count)
            PUSH(&merged, *entry);
    }
    /*
     * The warning names the line that replaced the list, which is the origin of its first entry. The entries that an
     * option added are kept, so this is not recorded as an overruled option.
     */
    const char *overruled_option = clamp->policy->overruled_option;
    if (merged.count && !clamp->is_job)
        note_undone(clamp, value->count ? value->items : NULL, "has entries that stay");
    clamp->policy->overruled_option = overruled_option;
    /* An admin file on a job's node must not expose new paths. So its read-only grants only deny writing. */
    if (clamp->is_job && keys[clamp->key].grant == GRANT_READ)
        value = &clamp->policy->values[KEY_DENIED_WRITABLE_PATHS];
    FOR_EACH (entry, &merged)
        PUSH(value, *entry);
    free(merged.items);
}

static void harden(const Clamp *clamp)
{
    const Entry *value = policy_entry(clamp->policy, clamp->key);
    AUTO_FREE char *how = format("allows nothing weaker than %s", clamp->bound->items[0].text);
    if (key_rank(clamp->key, value->text) < key_rank(clamp->key, clamp->bound->items[0].text))
        restore(clamp, value, how);
}

static void cap(const Clamp *clamp)
{
    uint64_t most;
    if (!clamp->bound->count || !value_number(keys[clamp->key].type, clamp->bound->items[0].text, &most))
        return;
    const uint64_t asked = policy_number(clamp->policy, clamp->key);
    AUTO_FREE char *how = format("allows at most %s", clamp->bound->items[0].text);
    const Entry *value = policy_entry(clamp->policy, clamp->key);
    /* A job that meets a lower limit than the login node's has asked for nothing. */
    if (asked > most && entry_is_admin(value))
        clamp->policy->values[clamp->key].items[0] = clamp->bound->items[0];
    else if (!asked || asked > most)
        restore(clamp, value, how);
}

static bool is_within(const Policy *policy, KeyId key, const char *text, const char *wider)
{
    switch (key) {
    case KEY_GIT_REMOTES:
        return remote_pattern_within(text, wider);
    case KEY_GIT_PUSH:
        return branch_pattern_within(text, wider);
    case KEY_SLURM_MAIL_ADDRESSES:
        return mail_pattern_covers(wider, text, policy->user.name);
    default:
        return *text == '/' && *wider == '/' && leads_beneath(text, wider);
    }
}

bool entries_cover(const Policy *policy, KeyId key, const Entries *bound, const char *text)
{
    FOR_EACH (wider, bound)
        if (equal(text, wider->text) || is_within(policy, key, text, wider->text))
            return true;
    return false;
}

/* If none of the user's paths is left, the admin's apply. The admin's patterns would grant what was not asked for. */
static void narrow(const Clamp *clamp)
{
    Entries *value = &clamp->policy->values[clamp->key];
    Entries kept = {0};
    FOR_EACH (entry, value) {
        if (entries_cover(clamp->policy, clamp->key, clamp->bound, entry->text))
            PUSH(&kept, *entry);
        else
            note_undone(clamp, entry, "allows it only to be narrowed");
    }
    *value = kept.count || !value->count || !key_is_path(clamp->key) ? kept : *clamp->bound;
}

/* An admin entry is binding, so a user's entry with the same text does not count as a match for it. */
bool has_as_firm(const Entries *entries, const Entry *wanted)
{
    FOR_EACH (entry, entries)
        if (equal(entry->text, wanted->text) && entry_is_admin(entry) >= entry_is_admin(wanted))
            return true;
    return false;
}

static bool widens(KeyId key, const Entry *entry)
{
    return key != KEY_LOCKED &&
           (keys[key].admin != ADMIN_FLOOR || keys[key].grant == GRANT_READ || *entry->text == '!');
}

/* Keeps an entry that widens the jail only if both lists have it, and a protective entry if either list has it. */
static void keep_stricter_entries(const Clamp *clamp)
{
    Entries *value = &clamp->policy->values[clamp->key];
    Entries kept = {0};
    FOR_EACH (entry, value) {
        if (!widens(clamp->key, entry) || entries_have(clamp->bound, entry->text) ||
            is_from_restriction(clamp->policy, clamp->key, entry)) {
            PUSH(&kept, *entry);
            continue;
        }
        keep_read_only(clamp->policy, clamp->key, entry);
        if (entry->origin.layer > LAYER_ADMIN)
            note_undone(clamp, entry, "has locked it");
    }
    FOR_EACH (entry, clamp->bound)
        if (!widens(clamp->key, entry) && !has_as_firm(&kept, entry))
            PUSH(&kept, *entry);
    *value = kept;
}

static void (*const rules[])(const Clamp *) = {
    [ADMIN_FLOOR] = keep_floor, [ADMIN_HARDEN] = harden, [ADMIN_NARROW] = narrow,
    [ADMIN_CAP] = cap,          [ADMIN_PINS] = pin,      [ADMIN_ONLY] = pin};

/*
 * A job may have been submitted under a stricter admin value, which pinning would undo. So jobs keep the stricter of
 * the two where values can be compared.
 */
static void lock(const Clamp *clamp)
{
    const AdminRule rule = keys[clamp->key].admin;
    if (clamp->is_job && (rule == ADMIN_HARDEN || rule == ADMIN_CAP || rule == ADMIN_NARROW))
        rules[rule](clamp);
    else if (clamp->is_job && key_is_list(clamp->key))
        keep_stricter_entries(clamp);
    else
        pin(clamp);
}

static const Origin *last_line(const Policy *policy, const Config *admin, SectionKind kind, KeyId key,
                               const Origin *last)
{
    FOR_EACH (line, &admin->assignments)
        if (line->key == key && line->section == kind && section_applies(policy, line))
            last = &line->origin;
    return last;
}

static const Origin *admin_line(const Policy *policy, const Config *admin, KeyId key)
{
    const Origin *last = NULL;
    for (size_t i = 0; i < BY_IDENTITY_COUNT; i++)
        last = last_line(policy, admin, by_identity[i], key, last);
    return last_line(policy, admin, SECTION_PROFILE, key, last_line(policy, admin, SECTION_PROJECT, key, last));
}

/* What the shipped and the admin's files alone would give. The caller frees. */
static Entries *site_values(const Policy *policy, const Sources *sources)
{
    Entries *site = xmalloc(KEY_COUNT * sizeof *site);
    const bool has_rules = sources->admin.assignments.count || policy->restrictions.count;
    /* With no admin file, only the admin-only keys are compared. */
    FOR_EACH (line, &sources->shipped.assignments)
        if (line->section == SECTION_NONE && (has_rules || keys[line->key].admin == ADMIN_ONLY))
            merge_assignment(policy, site, line);
    merge_by_identity(policy, site, &sources->admin);
    merge_section(policy, site, &sources->admin, SECTION_PROJECT, NULL);
    FOR_EACH (profile, &policy->profiles)
        merge_section(policy, site, &sources->admin, SECTION_PROFILE, *profile);
    FOR_EACH (restriction, &policy->restrictions)
        FOR_EACH (lock, &restriction->values[KEY_LOCKED])
            if (restriction->reason)
                PUSH(&site[KEY_LOCKED], *lock);
    expand_groups(policy, site, sources);
    if (site[KEY_LOCKED].count)
        merge_tools(policy, site, sources, LAYER_AGENT);
    return site;
}

/* JOB_NETWORK = open would bypass an admin's NETWORK_FILTER_MODE through a job, so it is reduced to fabric. */
static void hold_job_network(Policy *policy, const Entries *site, const Origin *rule)
{
    static const Entry fabric = {"fabric", {LAYER_SHIPPED, "default", 0}};
    const Entry *mode = rule ? site[KEY_NETWORK_FILTER_MODE].items : policy_entry(policy, KEY_NETWORK_FILTER_MODE);
    if (policy_choice(policy, KEY_JOB_NETWORK) != JOB_NETWORK_OPEN || !(rule || entry_is_admin(mode)) ||
        equal(mode->text, "open"))
        return;
    const Entry *asked = policy_entry(policy, KEY_JOB_NETWORK);
    if (entry_is_users(asked))
        note_overruled(policy, KEY_JOB_NETWORK, asked, "allows no open network", rule ? *rule : mode->origin);
    policy->values[KEY_JOB_NETWORK] = (Entries){0};
    PUSH(&policy->values[KEY_JOB_NETWORK], fabric);
}

void clamp(Policy *policy, const Sources *sources, bool is_job)
{
    static const Origin admin_only = {LAYER_ADMIN, "only admin files may set it", 0};
    AUTO_FREE Entries *site = site_values(policy, sources);
    const Entry *locks[KEY_COUNT];
    const Origin *lines[KEY_COUNT], *guard_rule = NULL;
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        locks[key] = entries_name_key(&site[KEY_LOCKED], key);
        lines[key] = locks[key] ? &locks[key]->origin : admin_line(policy, &sources->admin, key);
        /* Of a host's and a person's value, the stricter holds, which need not be the later. */
        if (!locks[key] && lines[key] && !key_is_list(key) && site[key].count)
            lines[key] = &site[key].items[0].origin;
        guard_rule = lines[key] && keys[key].grant == GRANT_AUTORUN ? lines[key] : guard_rule;
    }
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Origin *line = !lines[key] && keys[key].grant == GRANT_AUTORUN ? guard_rule : lines[key];
        const Clamp clamp = {policy, key, &site[key], line ? *line : admin_only, is_job};
        policy->admin_set[key] |= line != NULL;
        if (locks[key] || keys[key].admin == ADMIN_ONLY)
            lock(&clamp);
        else if (line && rules[keys[key].admin])
            rules[keys[key].admin](&clamp);
    }
    policy->admin_isolates |=
        lines[KEY_NETWORK_FILTER_MODE] && entries_have(&site[KEY_NETWORK_FILTER_MODE], "isolated");
    if (lines[KEY_ALLOWED_PROJECT_PARENTS])
        policy->parents_rule = *lines[KEY_ALLOWED_PROJECT_PARENTS];
    close_locked_grants(policy, site);
    if (guard_rule && policy_choice(policy, KEY_AUTORUN_GUARD) != GUARD_OFF)
        restore_guarded_files(policy, sources);
    hold_job_network(policy, site, lines[KEY_NETWORK_FILTER_MODE]);
}
