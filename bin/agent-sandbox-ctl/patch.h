/* A draft's changes as a patch for `git apply`. */
#pragma once

#include "draft/draft.h"

/* Returns the length of `path` up to and including a .git component, or 0. A patch cannot contain files in .git. */
size_t git_dir_length(const char *path);

/* Writes the patch to standard output. On failure, sets both `error` and errno. */
bool print_patch(const Draft *draft, int real, const Changes *changes, const char *git, Error *error);
