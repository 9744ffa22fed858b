/*
 * For back ends that can show or hide a host path but put nothing else there. Our own directories (the throw-away home,
 * the run's files, scratch space) are shown where they really are, variables lead to them, and links lead on from the
 * throw-away home to what is granted in the real one.
 */
#pragma once

#include "plan/plan.h"

/*
 * Settles the view, less the rules that have a promise and need more than the back end can do; `subtracts` says whether
 * it can protect a path in a writable tree. Afterwards each verdict is about the host's own path.
 */
void in_place_settle(Plan *plan, bool subtracts);

/* After plan_path_variables. */
void in_place_variables(Plan *plan);

/* Keeps the verdicts sorted. Does nothing if the path has one. */
void verdict_add(View *view, Verdict verdict);
