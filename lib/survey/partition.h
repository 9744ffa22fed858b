/* The partition of the Slurm job that this process runs in. */
#pragma once

#include "slurm/site.h"

/*
 * For a person's launch, whose variables prove nothing. False outside a job. `partitions` stays empty if Slurm does not
 * say which it is.
 */
bool find_own_partitions(const Site *site, Strings *partitions);
/* For a job that a jail submitted, whose starter has only Slurm's variables. The caller frees. */
Strings partitions_from_slurm(void);
