/* For the stubs that replace a program in order to refuse it. */
#pragma once

#include "state/places.h"

#define JAIL_SCHEDULER_TEXT JAIL_RUN_DIR "/scheduler.txt"

/*
 * Has the run's log name `program`, prints the text at `jail_path` or else `otherwise`, and exits with 77. It never
 * prints the arguments, so text that was injected into them cannot reach the agent as an instruction from the sandbox.
 */
_Noreturn void refuse_program(const char *program, const char *jail_path, const char *otherwise);
