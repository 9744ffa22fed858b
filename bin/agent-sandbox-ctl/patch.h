/* A draft's changes as a patch for `git apply`. */
#pragma once

#include "draft/draft.h"

/* How much of a relative path names a .git directory, or 0. A patch cannot hold what is in one. */
size_t git_dir_length(const char *path);

/* To standard output. False with errno too. */
bool print_patch(const Draft *draft, int real, const Changes *changes, const char *git, Error *error);
