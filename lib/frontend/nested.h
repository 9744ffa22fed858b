/* What happens when a jail is asked for inside one of our jails. */
#pragma once

#include "policy/options.h"

/*
 * Becomes the command if it comes from a wrapper, or is an active agent, and this jail has all that is asked for.
 * Otherwise it returns, and a jail is to be built. It may take repeated arguments out of the command.
 */
void settle_nesting(Options *options, const Strings *invocation);

/* Becomes the command if this process is in one of our jails. Returns if not. */
void run_if_jailed(Strings *command);
