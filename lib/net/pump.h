/* Moves bytes one way between two non-blocking sockets. An idle pump holds no buffer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { PUMP_OPEN, PUMP_ENDED, PUMP_SOURCE_FAILED, PUMP_SINK_FAILED } PumpState;

typedef struct {
    PumpState state;
    uint64_t moved;
    struct Pipe *pipe;
    size_t held;        /* read, and waiting in the pipe */
    const char *secret; /* if set, this text is blanked out of the stream */
    size_t matched;     /* how many bytes of the secret the stream so far ends with */
} Pump;

/*
 * Moves bytes without blocking, until `moved` reaches `goal`. Returns true if it stopped only to let other work be
 * done.
 */
bool pump_run(Pump *pump, int from, int to, uint64_t goal);
/* Gives up the pipe, and discards any bytes in it. */
void pump_release(Pump *pump);
