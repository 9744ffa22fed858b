/*
 * bubblewrap reads the whole mount table again for each bind, which is most of a launch. So where the host lets us have
 * a mount namespace, the view is put together there first, and bubblewrap binds it whole and adds /proc.
 */
#pragma once

#include "plan/plan.h"

/* Where the view is put together. The caller frees. */
char *stage_dir(const Plan *plan);
/* Whether that is done for this operation. */
bool is_staged(const Plan *plan, const Op *op);

/* In the child that becomes the back end. Dies on failure. */
void stage_view(const Plan *plan);

/* The host's path that an operation binds, or NULL if it is no bind. The caller frees. */
char *op_bind_source(const Plan *plan, const Op *op);

/* Whether the scratch directories in memory are together no larger than DISK_LIMIT. */
bool stage_sizes_scratch(const Plan *plan);
