/*
 * What the guard has set aside, in STATE/runs/ID/aside-v1/N/: `project` and `path` name the file, `theirs` is the file
 * as the run left it, and `ours`, if anything stayed in its place, is a copy of that.
 */
#pragma once

#include "guard/snapshot.h"

/* Moves `path` into a new numbered directory in `aside_dir`, and puts `instead` (a file or link, or NULL) in its place.
 */
bool set_aside(const char *aside_dir, const char *project, const char *path, const Sample *instead);
