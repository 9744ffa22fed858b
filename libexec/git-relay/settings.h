/* The run's settings, and the network rules in them. Both the relay and its monitor use these. */
#pragma once

#include "remote/settings.h"

/* With the live grants so far. Dies if there are none. */
const RelaySettings *settings_now(void);
/* Whether sandbox-request works in this jail. */
bool user_can_be_asked(const RelaySettings *settings);

/* Naming a remote lifts the user's own blocks, as naming a credential does, but not the admin's. */
bool host_is_allowed(const RelaySettings *settings, const Target *target, bool uploads, Error *why);
/* The same for the target and each address of its name. */
bool addresses_are_allowed(const RelaySettings *settings, const Target *target, bool uploads, Error *why);
