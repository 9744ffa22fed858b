/* Tells syslog of a launch, or a job's start, that stops before the launcher has taken over. */
#pragma once

#include "policy/policy.h"
#include "state/job_index.h"

/*
 * From now on, a die() in this process is a refused launch. It costs nothing until then. `input` is read only at that
 * time; it is NULL in a job, and `job` is NULL elsewhere.
 */
void refusal_watch(const PolicyInput *input, const JobRun *job);
void refusal_unwatch(void);
/* For a launch that ends without die(), as a helper has told the user why. */
void refusal_report(const char *reason);
