/* Whether a jail can see any part of a [data] section's path. */
#pragma once

#include "plan/plan.h"

/* How it can, in words, or NULL if it cannot. It reads the file system. */
char *how_data_is_seen(const Plan *plan, const Restriction *data);
