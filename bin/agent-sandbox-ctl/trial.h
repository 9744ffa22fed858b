/* Support for the trial jails of `doctor` and `verify`, which must leave no files behind. */
#pragma once

#include "base/text.h"

/*
 * Creates a directory in `parent` that is removed when this process exits. Returns its real path, or NULL with errno.
 */
const char *trial_dir(const char *parent, const char *verb);

/*
 * Makes `dir` the XDG_STATE_HOME of jails that are started with `env`. Copies in the list of directories that earlier
 * jails could write, and suspends sweeps so that a killed run's files are not moved to `dir`. Dies on failure.
 */
void trial_use_state(Strings *env, const char *dir);
