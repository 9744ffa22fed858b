/* Each route's current key. Any thread may ask for one. */
#pragma once

#include "credential/route.h"

/* Call it before any thread starts. */
void keys_prepare(const Routes *routes);

/* A copy of the key, which is fetched at first use and again before it expires. On failure NULL, with `error`. */
char *key_current(const Route *route, Error *error);
/* After the upstream has refused that key: a copy of another, or NULL if there is none. */
char *key_instead_of(const Route *route, const char *refused);
