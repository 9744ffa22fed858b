/* Paths with wildcards. */
#pragma once

#include "base/text.h"

/* The path itself if it exists or is no pattern; else what the pattern matches. */
Strings expand_glob(const char *pattern);
/* The same for a block. A jail could chmod a directory on the way to hide a match, so such a directory matches too. */
Strings expand_block(const char *pattern);
