/* Paths with wildcards. */
#pragma once

#include "base/text.h"

/* The path itself if it exists or is no pattern; else what the pattern matches. */
Strings expand_glob(const char *pattern);
/* The same, and each directory on the way that a jail could have closed to keep a match from being found. */
Strings expand_block(const char *pattern);
