/* The gate's records in the run's log. */
#pragma once

#include "net/filter.h"

/* `via` is "dns", "tcp", "udp", "proxy", "socks", "host-port" or "publish". */
void journal_refusal(const char *via, const Target *target, NetDecision decision);
/* For what is refused or fails by no rule: bad bytes, a limit, a host that does not answer. */
void journal_problem(const char *via, const Target *target, const char *reason);
void journal_traffic(const char *via, const Target *target, NetDecision decision, uint64_t sent, uint64_t received);
