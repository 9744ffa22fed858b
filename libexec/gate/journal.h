/* The gate's records in the run's log. */
#pragma once

#include "net/filter.h"

/* `via` is "dns", "tcp", "udp", "proxy", "socks", "host-port", "publish" or "key-broker". */
void journal_refusal(const char *via, const Target *target, NetDecision decision);
/* For what that entry of NETWORK_READ_ONLY refuses. */
void journal_upload(const char *via, const Target *target, const NetRule *rule);
/* For failures that no rule caused: malformed input, a limit, or a host that does not answer. */
void journal_problem(const char *via, const Target *target, const char *reason);
void journal_traffic(const char *via, const Target *target, NetDecision decision, uint64_t sent, uint64_t received);
