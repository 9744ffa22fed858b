/* This user's node-local directory, which holds caches and each run's directory. No jail can see it. */
#pragma once

#include <stdbool.h>

/* In a directory of the user's on a node, this holds the /tmp of each job. */
#define JOB_DIRS_NAME "agent-sandbox-jobs"

/* The name that is tried first. Its ownership is not checked. */
const char *usual_runtime_dir(void);

/* The name in use on this node: the usual one, unless another user once took it. Its ownership is not checked. */
const char *runtime_dir_name(void);

/* Returns runtime_dir_name if we own it and it is private, else NULL. With `create`, first makes it or a substitute. */
const char *runtime_dir(bool create);

/* Whether the path is a directory of ours that is closed to other users. */
bool is_private_dir(const char *path);
