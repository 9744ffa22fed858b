#pragma once

#include <stdbool.h>

/* Directories of installed packages, which the scan of the project leaves out. */
bool is_not_scanned(const char *name);
