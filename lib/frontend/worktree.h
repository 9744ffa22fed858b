#pragma once

#include "policy/policy.h"

/*
 * The directory of that branch's worktree, REPOSITORY.BRANCH beside the repository. If it is not there yet, git makes
 * it in a jail of its own, since the repository's hooks and configuration are not to be trusted.
 */
const char *worktree_prepare(const PolicyInput *input, const char *branch, bool only_looking);
