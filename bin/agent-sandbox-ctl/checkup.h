/* The checks that `doctor` runs besides probing the host: the installation, and a complete launch. */
#pragma once

#include "policy/options.h"
#include "survey/host.h"

/* Whether each helper program can be started. */
Fact check_helpers(void);

/* Runs a command in a jail, in a temporary project, with the options in `words`. Adds the launch's warnings. */
Fact check_launch(const Policy *policy, const Options *options, char *const *words, Strings *warnings);

/* Submits a short job from a jail in the user's project, and waits for it. Adds the warnings of both jails. */
Fact check_job(const Policy *policy, char *const *words, Strings *warnings);
