/*
 * What programs inside may know of the plan. It holds rules, not what they found, so that it does not tell whether a
 * hidden file or a removed variable exists.
 */
#pragma once

#include "plan/plan.h"

typedef struct {
    const char *path;
    Access access;
    const char *why;
    bool by_admin;
} BriefPath;

typedef struct {
    Policy policy;         /* only its project, home, agents and the keys about variables and nesting */
    LIST(BriefPath) paths; /* parents first */
    unsigned limits;       /* see plan_limits_given */
    Buf network;           /* for network_why */
} Brief;

void brief_encode(const Plan *plan, Buf *out);

/* Reads the jail's copy. Dies outside a jail. */
const Brief *brief_load(void);
