/*
 * What programs inside may know of the Plan. It holds rules, not what they found, so that it does not tell whether a
 * hidden file or a removed variable exists.
 */
#pragma once

#include "plan/plan.h"

/* In the run's shared directory. */
#define SANDBOX_INFO_NAME "info"

/* The helpers inside are those of the installation as it is now, which may have been upgraded since the launch. */
enum { SANDBOX_INFO_FORMAT = 2 };

typedef struct {
    const char *path;
    Access access;
    const char *why;
    bool by_admin;
} PathInfo;

typedef struct {
    const Policy *policy; /* only its project, home, agents and the keys about variables and nesting */
    unsigned limits;      /* see limits_given */
    LIST(PathInfo) paths; /* parents first */
    NetworkMode network;
    Filter filter;
} SandboxInfo;

void sandbox_info_encode(const Plan *plan, Buf *out);
/* What is read lives as long as the process. */
bool sandbox_info_decode(const Buf *bytes, SandboxInfo *info);
