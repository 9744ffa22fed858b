/* The parts of a git directory that make git run programs. */
#pragma once

#include "plan/plan.h"

/* Guards one path: by a read-only mount, by comparison, or both. */
void plan_guard_path(Plan *plan, const char *path, GuardKind kind, Origin origin);

/* After the view has settled: only what the jail can write is compared. */
void plan_settle_guard(Plan *plan);
