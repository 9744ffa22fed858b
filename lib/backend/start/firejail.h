/* The firejail back end, for version 0.9.68 and later. */
#pragma once

#include "base/text.h"

/* Where it sees no kernel thread, it takes itself to be nested and confines nothing, unless told of a container. */
#define FIREJAIL_VARIABLE "container=lxc"

/* The start of its command line, shared with `probe` so that it tries what a launch will do. */
void firejail_command(const char *firejail, Strings *argv);

const char *firejail_fix(const char *output);
