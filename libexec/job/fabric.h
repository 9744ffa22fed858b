/* The way into a jail's network, for a relay outside it. */
#pragma once

#include <stdbool.h>

/* Joins the network namespace and the user namespace that owns it. Returns false with errno on failure. */
bool network_enter_as_owner(int network);
