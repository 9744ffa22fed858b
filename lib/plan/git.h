/* The parts of a git directory that make git run programs. */
#pragma once

#include "plan/plan.h"

/* Its own, and those of the submodules and linked worktrees that it holds now. */
GuardedList git_dir_files(const char *git_dir);

/* Guards one path: by a read-only mount, by comparison, or both. */
void plan_guard_path(Plan *plan, const char *path, const char *kind, Origin origin);

/* After the view has settled: only what the jail can write is compared. */
void plan_settle_guard(Plan *plan);
