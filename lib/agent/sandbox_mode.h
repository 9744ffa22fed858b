/*
 * An agent's own sandbox needs nesting. Where that is forbidden its profile switches the sandbox off, and the jail must
 * then forbid what the sandbox would have, or the agent is not started.
 */
#pragma once

#include "plan/plan.h"

enum { NO_PROJECT_WRITES = 1, NO_GIT_WRITES = 2, NO_OTHER_WRITES = 4, NO_NETWORK = 8 };

typedef struct {
    unsigned limits;
    const char *mode;   /* as AGENT_SANDBOX names it */
    const char *source; /* the option or file that chose it, in words */
} InnerSandbox;

/* inner_mode.c: what the agent's own sandbox would forbid. Dies if the jail has no way to do the same. */
InnerSandbox inner_sandbox_wanted(const Policy *policy, const Agent *agent, const Strings *command);
/* How many of the words, from the first on, are an option that would switch that sandbox on again. */
size_t inner_sandbox_option(const Agent *agent, char *const *words);
/* Sentences that say why it cannot run, and what the user can do. The caller frees. */
char *inner_sandbox_advice(const Policy *policy, const Agent *agent);

/* inner_limits.c: tightens plan->policy for the agent that is the command. */
void plan_inner_sandbox(Plan *plan);
/* What this jail forbids, whoever asked for it. */
unsigned plan_limits_given(const Plan *plan);
