#pragma once

#include "guard/snapshot.h"

/* Samples the paths that `wanted` names. `others` are the snapshot files of runs that have not been reviewed yet. */
Snapshot snapshot_take(const Snapshot *wanted, const char *git_dir, const Strings *others);
