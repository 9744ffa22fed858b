/*
 * What programs inside may know of the Plan. It holds rules, not what they found, so that it does not tell whether a
 * hidden file or a removed variable exists.
 */
#pragma once

#include "plan/plan.h"

/* In the run's shared directory. */
#define SANDBOX_INFO_NAME "info"
/* Beside it; see frontend/terms.h. */
#define TERMS_NAME "terms-v1"
/* Beside it: what the user has changed since the launch. agent-sandbox-ctl appends to it. */
#define INFO_UPDATES_NAME "info-updates-v1"
typedef enum { UPDATE_PATHS, UPDATE_HOST_PORT, UPDATE_RULE, UPDATE_ENTRY } InfoUpdate;

/* The helpers inside are those of the installation as it is now, which may have been upgraded since the launch. */
enum { SANDBOX_INFO_FORMAT = 3 };

typedef struct {
    const char *path;
    Access access;
    const char *why;
    bool by_admin;
    bool is_live; /* it comes from an update */
} PathInfo;

typedef struct {
    Policy *policy;       /* only its project, home, agents and the keys about variables, nesting and git */
    unsigned limits;      /* see limits_given */
    LIST(PathInfo) paths; /* parents first */
    NetworkMode network;
    Filter filter, read_only;
    bool has_live_ports;
} SandboxInfo;

void sandbox_info_encode(const Plan *plan, Buf *out);
/* What is read lives as long as the process. */
bool sandbox_info_decode(const Buf *bytes, SandboxInfo *info);

/* The updates. The first replaces what is known at and beneath `top`; a person's grant of that is named `why`. */
void sandbox_info_put_paths(Buf *out, const View *view, const char *top, const char *why);
void sandbox_info_put_host_port(Buf *out, PortPair pair);
void sandbox_info_put_entry(Buf *out, KeyId key, const char *text);
/* Replaces the live rule with that text. */
void sandbox_info_put_rule(Buf *out, const char *rule, bool allows, int64_t until);
/* One that is cut short is left out. */
void sandbox_info_update(const Buf *updates, SandboxInfo *info);
