/* The firejail back end, for version 0.9.68 and later. */
#pragma once

#include "base/text.h"

/*
 * If firejail sees no kernel threads, it assumes that it is already sandboxed and runs the command unconfined. This
 * variable turns that check off.
 */
#define FIREJAIL_VARIABLE "container=lxc"

/* The start of firejail's command line, shared with `probe` so that it tries what a launch will do. */
void firejail_command(const char *firejail, Strings *argv);

const char *firejail_fix(const char *output);
