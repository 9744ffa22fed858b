/* For the prober. */
#pragma once

#include "base/message.h"

/* Whether every TCP port can be caught. It changes the network namespace, which must be a fresh one of our own. */
bool net_probe_nftables(Error *error);
