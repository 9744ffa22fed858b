/*
 * Runs a route's SOURCE_COMMAND. The confined broker cannot start a program, and a password manager would not work
 * under its seccomp filter. So an unconfined child, named key-source, runs the commands. It reads nothing from the
 * jail, and takes from the broker only the number of a route, and whether its last key was refused.
 */
#pragma once

#include "credential/route.h"

/* Starts the child if any route needs it. Call it before the broker is confined, and before any thread starts. */
void source_start(const Routes *routes);

/* What the route's command prints; empty if it fails. Any thread may call it. The caller frees. */
char *source_fetch(size_t route_index, bool was_refused);

/* Output that starts like this is no key, but the reason why a helper of ours has none. */
#define SOURCE_COMPLAINT "agent-sandbox: "
