/* The % patterns in the names of a job's input and output files. */
#pragma once

#include "base/text.h"

/* The file's name for the job or task with these SLURM_ variables. The caller frees. */
char *pattern_expand(const char *pattern, const Strings *env);

/* The pattern as an absolute one, for a job that runs in `dir`. The caller frees. */
char *pattern_within(const char *pattern, const char *dir);
