/* The names that SLURM_FILTER_VARIABLES may hold. */
#pragma once

#include "base/message.h"

bool filter_variable_valid(const char *name, Error *error);
