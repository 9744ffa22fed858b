/* Directories that are never shown unless a person names them. All paths are without symlinks. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *home, *account_home;
} Homes;

/* Home and what is above it, ~/.config and its like, and the host's temporary and run-time directories. */
bool is_wide_dir(Homes homes, const char *dir);
/* Those, a top-level directory, someone's home, and whatever $SCRATCH or a like variable in `env` is in. */
bool holds_too_much(Homes homes, const Strings *env, const char *dir);
