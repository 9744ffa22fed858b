/* The network's answers for --dry-run, `explain host` and sandbox-why. No name is looked up. */
#pragma once

#include "plan/sandbox_info.h"

/* Lines for --dry-run. */
void network_describe(const Plan *plan, Buf *out);

/* A destination as people type it, which may be a URL. Dies on a bad one. */
Target network_target(const char *text);

/* For `explain host`: appends the decision and its origin, and says whether it is allowed. Dies on a bad target. */
bool network_explain(const Plan *plan, const char *target, Buf *out);

/* The same for sandbox-why, which runs inside. The special addresses are added to `filter`. */
bool network_why(SandboxInfo *info, const char *target, Buf *out);
