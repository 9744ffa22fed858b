/* The checks that `doctor` runs besides probing the host: the installation, and a complete launch. */
#pragma once

#include "policy/options.h"
#include "survey/host.h"

/* Whether each helper program can be started. */
Fact check_helpers(void);

/* Runs a command in a jail, in a temporary project, with the options in `words`. Adds the launch's warnings. */
Fact check_launch(const Policy *policy, const Options *options, char *const *words, Strings *warnings);
