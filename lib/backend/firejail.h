/* The firejail back end, for version 0.9.68 and later. */
#pragma once

#include "base/text.h"

/* The start of its command line, shared with `probe` so that it tries what a launch will do. */
void firejail_command(const char *firejail, Strings *argv);

const char *firejail_mend(const char *output);
