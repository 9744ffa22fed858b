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
    const char *secret; /* if set, it is blanked out of what passes */
    size_t matched;     /* how much of the secret the bytes so far end with */
} Pump;

/* Moves what it can without waiting, until `moved` is `goal`. True if it stopped only to let others have a turn. */
bool pump_run(Pump *pump, int from, int to, uint64_t goal);
/* Drops what it holds. */
void pump_release(Pump *pump);
