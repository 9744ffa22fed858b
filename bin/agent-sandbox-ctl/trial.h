/* Jails that `doctor` and `verify` start for themselves, and that leave nothing behind. */
#pragma once

#include "base/text.h"

/* A new directory in `parent`, without symlinks, which goes when this process exits. NULL with errno on failure. */
const char *trial_dir(const char *parent, const char *verb);

/*
 * Makes `dir` the XDG_STATE_HOME of jails that are started with `env`. They still know what earlier jails could write,
 * and do not sweep a killed run's work into it. Dies on failure.
 */
void trial_use_state(Strings *env, const char *dir);
