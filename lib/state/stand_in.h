/* The made-up keys that a jail gets in place of the real ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A hash under the user's secret, so that no jail can work out which bytes would give it. */
uint64_t secret_hash(const void *bytes, size_t size);

/*
 * The stand-in for that route's key, which is empty if a command prints it. It is the same in each of this user's runs,
 * so that agents know it again, and it tells nothing about the key. The caller frees.
 */
char *stand_in_for(const char *route, const char *key);
