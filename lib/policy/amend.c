/* Changed copies of a running jail's Policy, for live grants. */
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

/* The clamp adds to lists in place, so each is copied. As for a job, it may only tighten what the run has. */
const Policy *policy_with(const Policy *policy, KeyId key, Entry entry)
{
    Policy *copy = xmalloc(sizeof *copy);
    Sources sources = {0};
    *copy = *policy;
    copy->notes = (Strings){0};
    copy->overruled_option = NULL;
    copy->overruled = (OverruledList){0};
    for (KeyId each = 0; each < KEY_COUNT; each++) {
        copy->values[each] = (Entries){0};
        FOR_EACH (old, policy_list(policy, each))
            PUSH(&copy->values[each], *old);
    }
    PUSH(&copy->values[key], entry);
    sources_read_site(&sources);
    clamp(copy, &sources, true);
    drop_granted_settings(copy);
    return copy;
}
