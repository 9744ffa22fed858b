/* The Policy's network rules as a Filter. */
#pragma once

#include "net/filter.h"
#include "policy/policy.h"

/* Dies on a malformed rule. */
void filter_add_entries(Filter *filter, const Entries *entries, bool are_exceptions);
/* The blocks and exceptions among `values`, which has a list for each key. */
Filter network_filter(const Entries *values);
