/* What agent-sandbox-ctl may ask of a running gate, on a socket in the run's directory, which no jail can see. */
#pragma once

#include "base/wire.h"

#define CONTROL_SOCKET_NAME "control"

/* A request is a verb, a text and a number. The answer is whether it was done, and a text. */
typedef enum {
    CONTROL_ALLOW,     /* a rule, and for how many milliseconds or 0 */
    CONTROL_DENY,      /* likewise */
    CONTROL_QUESTIONS, /* answered by a line "ID TARGET" for each connection that waits */
    CONTROL_YES,       /* to the question with that id, for its connection alone */
    CONTROL_NO,
} ControlVerb;

enum { CONTROL_FRAME_MAX = 1024 * 1024 };
