/*
 * Fibers: each connection is sequential code on its own small stack, and all of them share one thread. Real threads
 * would count against a login node's process limit. A wake-up may be spurious, so always try the operation first, and
 * wait only after EAGAIN.
 */
#pragma once

#include "base/system.h"

typedef struct Fiber Fiber;

/* The new fiber first runs when the caller waits. Returns false if there is no memory for its stack. */
bool fiber_start(void (*run)(void *), void *argument);
Fiber *fiber_self(void);
/* Waking a fiber that has ended is harmless. */
void fiber_wake(Fiber *fiber);

/* From now until `fd` is closed, each change in its readiness wakes this fiber. */
bool fiber_watch(int fd);
bool fiber_unwatch(int fd);
/* Sleeps until the next wake-up or the deadline. Returns false, without sleeping, if the deadline has passed. */
bool fiber_wait(int64_t deadline);
/* Lets the other fibers run. */
void fiber_yield(void);

_Noreturn void fibers_run(void);
