#pragma once

#include <pthread.h>
#include <stdbool.h>

/*
 * Starts a thread with a small stack, as jobs often run under `ulimit -v`. If `thread` is NULL, the thread is detached.
 * Returns false with errno on failure.
 */
bool thread_start(pthread_t *thread, void *(*work)(void *), void *argument);
