/* A Plan in words. */
#pragma once

#include "plan/plan.h"

/* What --dry-run shows. */
void plan_describe(const Plan *plan, Buf *out);
