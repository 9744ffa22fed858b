/* Rules for addresses, for helpers that have libcurl or ssh connect by name. The gate has a resolver of its own. */
#pragma once

#include "net/filter.h"

typedef LIST(Target) Targets;

/* The target, and then a copy of it for each address that its name has here. The caller frees the items. */
Targets with_addresses(const Target *target);

/* Whether a person's rule names an address or a range. If none does, a look-up would only cost time. */
bool filter_names_addresses(const Filter *filter);
