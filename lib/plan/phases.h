/* Puts a Plan together, from its parts and a back end. */
#pragma once

#include "plan/plan.h"

const Plan *plan_make(const Policy *policy, const Request *request);

/* What `doctor` shows: every fact, about the programs that a launch would use. */
Host plan_survey(const Policy *policy);
