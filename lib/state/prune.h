/* Removes old logs. A run's other files, such as a draft or files set aside, belong to the user and are kept. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/*
 * Removes logs older than `days`, and the oldest logs beyond a total of 1 GiB. A session's log and those of its jobs
 * age together. Returns how many it removed.
 */
size_t logs_prune(uint64_t days);
/* Calls logs_prune at most once a day. */
void logs_prune_if_due(uint64_t days);
