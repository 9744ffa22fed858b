/* Slurm sends a job's mail from outside the jail, with a subject that the jail chose. So the recipients are limited. */
#include "call.h"
#include "policy/mail_addresses.h"

enum { ADDRESSES_MAX = 64 };

char *allowed_addresses(Call *call, const char *list)
{
    AUTO_STRINGS Strings asked = split(list, ", "), kept = {0}, dropped = {0};
    if (asked.count > ADDRESSES_MAX)
        refuse(call, "more than %d mail addresses", ADDRESSES_MAX);
    FOR_EACH (address, &asked)
        strings_add(mail_address_is_allowed(call->chaperon->policy, *address) ? &kept : &dropped, *address);
    AUTO_FREE char *names = strings_join(&dropped, ", ");
    if (dropped.count)
        withhold(call, "no mail goes to %.200s. " IS_POLICY "; the user can add the address to SLURM_MAIL_ADDRESSES",
                 names);
    return strings_join(&kept, ",");
}
