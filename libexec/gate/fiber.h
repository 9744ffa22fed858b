/*
 * Fibers: each connection is straight-line code on a small stack of its own, and all share one thread. Threads would
 * count against the process limit of a login node. A wake-up may be spurious, so try, and wait only after EAGAIN.
 */
#pragma once

#include "base/system.h"

typedef struct Fiber Fiber;

/* It runs when the caller next waits. False if there is no memory for its stack. */
bool fiber_start(void (*run)(void *), void *argument);
Fiber *fiber_self(void);
/* Harmless for a fiber that has ended. */
void fiber_wake(Fiber *fiber);

/* From now until `fd` is closed, each change in its readiness wakes this fiber. */
bool fiber_watch(int fd);
/* False, without waiting, once the deadline has passed. */
bool fiber_wait(int64_t deadline);
/* Lets the others have a turn. */
void fiber_yield(void);

_Noreturn void fibers_run(void);
