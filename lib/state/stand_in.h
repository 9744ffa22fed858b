/* The made-up keys that a jail gets in place of the real ones. */
#pragma once

/*
 * The stand-in for that route's key, which is empty if a command prints it. It is the same in each of this user's runs,
 * so that agents know it again, and it tells nothing about the key. The caller frees.
 */
char *stand_in_for(const char *route, const char *key);
