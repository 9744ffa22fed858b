/* Changed copies of a Policy, for live grants and for restrictions that are found to apply. */
#include "policy/internal.h"

const Policy *policy_without(const Policy *policy, KeyId key, bool (*is_unwanted)(const Entry *))
{
    Policy *copy = xmalloc(sizeof *copy);
    *copy = *policy;
    copy->values[key] = (Entries){0};
    FOR_EACH (entry, policy_list(policy, key))
        if (!is_unwanted(entry))
            PUSH(&copy->values[key], *entry);
    return copy;
}

static void copy_lists(Entries *values)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Entries old = values[key];
        values[key] = (Entries){0};
        FOR_EACH (entry, &old)
            PUSH(&values[key], *entry);
    }
}

/* The clamp changes lists in place, so each is copied. */
static Policy *copy_of(const Policy *policy)
{
    Policy *copy = xmalloc(sizeof *copy);
    *copy = *policy;
    copy->notes = (Strings){0};
    strings_add_all(&copy->notes, policy->notes.items);
    copy->overruled = (OverruledList){0};
    FOR_EACH (lost, &policy->overruled)
        PUSH(&copy->overruled, *lost);
    copy->restrictions = (Restrictions){0};
    FOR_EACH (restriction, &policy->restrictions)
        PUSH(&copy->restrictions, *restriction);
    copy->agents = (typeof(copy->agents)){0};
    FOR_EACH (agent, &policy->agents)
        PUSH(&copy->agents, *agent);
    copy->credentials = (typeof(copy->credentials)){0};
    FOR_EACH (credential, &policy->credentials)
        PUSH(&copy->credentials, *credential);
    copy_lists(copy->values);
    FOR_EACH (agent, &copy->agents)
        copy_lists(agent->values);
    return copy;
}

static Policy *tightened(Policy *copy)
{
    Sources sources = {0};
    sources_read_site(&sources);
    tighten(copy, &sources);
    return copy;
}

/* As for a job, the admin's files may only tighten what the run has. */
const Policy *policy_with(const Policy *policy, KeyId key, Entry entry)
{
    Policy *copy = copy_of(policy);
    strings_free(&copy->notes);
    copy->overruled_option = NULL;
    copy->overruled.count = 0;
    PUSH(&copy->values[key], entry);
    drop_granted_settings(tightened(copy));
    return copy;
}

static const Restriction *first_new(const Policy *before, const Policy *after)
{
    for (size_t i = 0; i < after->restrictions.count; i++)
        if (after->restrictions.items[i].reason && !before->restrictions.items[i].reason)
            return &after->restrictions.items[i];
    return NULL;
}

const Policy *policy_restricted(const Policy *policy, void (*mark)(Policy *, const void *), const void *context)
{
    Policy *copy = copy_of(policy);
    mark(copy, context);
    if (!first_new(policy, copy))
        return NULL;
    policy_set_latest(tightened(copy));
    return copy;
}

static bool has_same_texts(const Entries *a, const Entries *b)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        if (a[key].count != b[key].count)
            return false;
        for (size_t i = 0; i < a[key].count; i++)
            if (!equal(a[key].items[i].text, b[key].items[i].text))
                return false;
    }
    return true;
}

/* For these the jail depends not only on the value, but on whether the admin has set it. */
static bool has_same_force(const Policy *a, const Policy *b)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const bool matters =
            keys[key].grant || key == KEY_PROJECT_ACCESS || key == KEY_AUDIT_SYSLOG || key == KEY_AUDIT_EXEC;
        if (matters && a->admin_set[key] != b->admin_set[key])
            return false;
    }
    return true;
}

/* An isolated jail has only the routes that CREDENTIALS names. */
static bool has_same_routes(const Policy *a, const Policy *b)
{
    const Entries *named = policy_list(a, KEY_CREDENTIALS);
    const bool is_isolated = policy_choice(a, KEY_NETWORK_FILTER_MODE) == NETWORK_ISOLATED;
    for (size_t i = 0; i < a->credentials.count; i++)
        if ((!is_isolated || entries_have(named, a->credentials.items[i].name)) &&
            !a->credentials.items[i].objection != !b->credentials.items[i].objection)
            return false;
    return !named->count || a->admin_isolates == b->admin_isolates;
}

const Restriction *policy_became_stricter(const Policy *before, const Policy *after)
{
    /* `after` has been through this host's admin files once more, so what those change must not count. */
    const Policy *again = tightened(copy_of(before));
    bool same =
        has_same_texts(again->values, after->values) && has_same_force(again, after) && has_same_routes(again, after);
    for (size_t i = 0; i < after->agents.count; i++)
        same &= has_same_texts(again->agents.items[i].values, after->agents.items[i].values);
    return same ? NULL : first_new(before, after);
}
