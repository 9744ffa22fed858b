/*
 * Tells whether a run lives on another node. A lock cannot: some clusters keep locks on each node only, and NFS may
 * keep those of a node that has died. So the launcher renews the time of the run's lasting directory.
 */
#pragma once

#include <stdbool.h>

/* The launcher calls this at least once a minute. */
void heartbeat_send(const char *run_id);
/* Whether the run's log has no end, and its launcher was heard from in the last five minutes. */
bool has_heartbeat(const char *run_id);
