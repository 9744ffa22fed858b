/* What agent-sandbox-ctl asks of a running launcher, on a socket in the run's directory, which no jail can see. */
#pragma once

#include "launch/spec.h"

#define LIVE_SOCKET_NAME "grants"

enum { LIVE_FORMAT = 1, LIVE_FRAME_MAX = 256 * 1024 * 1024 };

/* A request starts with LIVE_FORMAT and one of these. */
typedef enum {
    LIVE_BASIS, /* answered by the RunBasis and the passed variables; for a draft, with its user and mount namespaces */
    LIVE_GRANT, /* a LiveGrant follows; answered by whether a relaunch would help, and why it failed or "" */
} LiveVerb;

/* One option that is added to a running jail. */
typedef struct {
    const char *text;    /* for the log, such as "--ro /data" */
    bool is_once;        /* the run's jobs do not get it */
    LaunchSpec planned;  /* what a launch with the option would be told */
    Strings paths;       /* where the jail's view is to become the planned one: real paths, and links to them */
    Listeners listeners; /* for the gate */
    Buf for_jobs;        /* see site_put_update */
} LiveGrant;

void live_grant_put(Buf *out, LiveGrant *grant);
/* What is read lives as long as the process. */
bool live_grant_get(Reader *in, LiveGrant *grant);
