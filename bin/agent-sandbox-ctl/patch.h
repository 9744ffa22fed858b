/* A draft's changes as a patch for `git apply`. */
#pragma once

#include "draft/draft.h"

/* Writes the patch to standard output. On failure, sets both `error` and errno. */
bool print_patch(const Draft *draft, int real, const Changes *changes, const char *git, Error *error);
