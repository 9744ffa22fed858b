/*
 * Confinement for the helpers that parse files which a jail could have written. If a parser has a bug, the attacker
 * gets a process that cannot run a program, start a process, open a socket or send a signal. Where the kernel has
 * Landlock, it also cannot read the memory or environment of the launcher, which holds the API keys.
 */
#pragma once

#include "base/text.h"

/* The process can read files, and change none. Dies on failure. */
void confine_to_reading(void);

/* The process can also change files. With Landlock, writes are limited to `dirs`. Closes those descriptors. */
void confine_to_writing(const int *dirs, size_t count);

/* Only the Landlock half of that, for a helper that needs the network and has another seccomp filter. */
void limit_writes(const int *dirs, size_t count);
