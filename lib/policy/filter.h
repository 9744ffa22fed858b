/* The Policy's network rules as a Filter. */
#pragma once

#include "net/filter.h"
#include "policy/policy.h"

/* Dies on a malformed rule. */
void filter_add_entries(Filter *filter, const Entries *entries, bool are_exceptions);
/* The block list and its exceptions. Each restriction's are a set of their own, so they lift nothing else. */
Filter network_filter(const Policy *policy);
