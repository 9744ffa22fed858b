/* Paths with wildcards. */
#pragma once

#include "base/text.h"

/* The path itself if it exists or is no pattern; else what the pattern matches. */
Strings expand_glob(const char *pattern);
/*
 * Like expand_glob, for a path to block. A jail could hide a match by making a parent directory unreadable, so such a
 * directory is returned too.
 */
Strings expand_block(const char *pattern);
