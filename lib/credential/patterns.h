/* What METHODS and PATHS allow. `path` starts with a slash, and has no query. */
#pragma once

#include "base/text.h"

/*
 * A pattern after "METHOD:" or "!" is read as in .gitignore: '*' stops at a slash, and without a slash at its start it
 * may begin at any part of the path.
 */

/* Whether an entry is that method, or METHOD:PATTERN with a pattern for that path. */
bool methods_allow(const Strings *methods, const char *method, const char *path);
/* The !PATTERN that matches the path or one above it, or NULL. */
const char *paths_exclusion(const Strings *paths, const char *path);
/* Whether there is no such exclusion, and one of the other patterns matches, if there are any. */
bool paths_allow(const Strings *paths, const char *path);
