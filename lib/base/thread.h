#pragma once

#include <pthread.h>
#include <stdbool.h>

/* With a small stack, as jobs often run under `ulimit -v`. A NULL `thread` is never joined. False with errno. */
bool thread_start(pthread_t *thread, void *(*work)(void *), void *argument);
