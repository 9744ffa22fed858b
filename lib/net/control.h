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
    CONTROL_ALLOW_ONCE, /* a rule, which ends with the first connection that it allows */
    CONTROL_FORGET,     /* the live rule with that text, if there is one */
    CONTROL_LISTEN,     /* from the launcher: listeners follow, with their sockets and perhaps the socket maker's */
} ControlVerb;

enum { CONTROL_FRAME_MAX = 1024 * 1024 };

/* With this the gate's program is only the socket maker: its channel is descriptor 0, and a socket of the jail is 1. */
#define SOCKET_MAKER_OPTION "--make-sockets"

void control_put(Buf *out, ControlVerb verb, const char *text, uint64_t number);
