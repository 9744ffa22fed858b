/* Whether a jail can see any part of a [data] section's path. */
#pragma once

#include "plan/plan.h"

/* How it can, in words, or NULL if it cannot. `paths` is an open map like the Plan's. */
char *how_data_is_seen(const Plan *plan, const PathMap *paths, const Restriction *data);
