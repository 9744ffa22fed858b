/* The addresses that Slurm may mail for a job, and the patterns of SLURM_MAIL_ADDRESSES. */
#pragma once

#include "policy/policy.h"

/* Whether `pattern` matches all that `text` does, which is an address or another pattern. Case is ignored. */
bool mail_pattern_covers(const char *pattern, const char *text, const char *user_name);

/* The user's own name is always allowed, as Slurm mails it when no address is given. */
bool mail_address_is_allowed(const Policy *policy, const char *address);
