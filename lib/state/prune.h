/* Removes old logs. What else a run left, such as a draft or files set aside, is the user's and stays. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Those older than that, and the oldest beyond 1 GiB in all. Returns how many. */
size_t logs_prune(uint64_t days);
/* The same, at most once a day. */
void logs_prune_if_due(uint64_t days);
