/* The parts of a git directory that make git run programs. A jail may have written them, so only helpers call this. */
#pragma once

#include "config/guard_kind.h"

/* Its own, and those of the submodules and linked worktrees that it holds now. */
GuardedList git_dir_files(const char *git_dir);

/* The paths of a directory's entries. Empty if a link is on the way. */
Strings git_dir_entries(const char *dir);
