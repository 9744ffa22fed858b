/*
 * The auto-run guard: compares the files that run programs later with how a run found them, and sets aside what is new.
 * It cannot tell the jail's writes from the user's, so it deletes nothing: `agent-sandbox-ctl accept` puts things back.
 */
#pragma once

#include "plan/plan.h"

/* Finishes the work of runs that were killed. Before plan_make, so that the plan sees the files as they should be. */
void guard_sweep(void);

/* Before the command starts. Dies if the snapshot cannot be stored and the admin requires the guard. */
void guard_begin(const Plan *plan);

/* After every process in the jail has ended. A second call does nothing. */
void guard_end(int log_fd);
