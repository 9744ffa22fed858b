/* NETWORK_READ_ONLY, for the gate and the key broker. Its entries are the blocks of a Filter. */
#pragma once

#include "net/filter.h"

/*
 * The entry that makes the target take only downloads, or NULL. A user's `*` spares what `has_key`, because an agent
 * could not otherwise reach its model.
 */
const NetRule *read_only_rule(const Filter *hosts, const Target *target, bool has_key);

/* Why an upload is refused, and what would allow it. The caller frees. */
char *read_only_reason(const NetRule *rule, const Target *target);
char *read_only_fix(const NetRule *rule);
