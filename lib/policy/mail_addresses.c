#include "policy/mail_addresses.h"

#include <fnmatch.h>

#include "config/values.h"

bool mail_pattern_covers(const char *pattern, const char *text, const char *user_name)
{
    AUTO_FREE char *outer = replaced(pattern, "$USER", user_name), *inner = replaced(text, "$USER", user_name);
    return fnmatch(outer, inner, FNM_CASEFOLD) == 0;
}

bool mail_address_is_allowed(const Policy *policy, const char *address)
{
    FOR_EACH (pattern, policy_list(policy, KEY_SLURM_MAIL_ADDRESSES))
        if (is_plain_address(address) && mail_pattern_covers(pattern->text, address, policy->user.name))
            return true;
    return equal(address, policy->user.name);
}
