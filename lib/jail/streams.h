/*
 * The standard streams of a command that is added to a running jail. The jail never gets our own descriptors, only
 * pipes and a pseudo-terminal that we copy to and from. So it has no hold on the terminal or the files once we have
 * ended.
 */
#pragma once

#include <stdbool.h>

/* Whether the command should get a terminal. In a pipeline it gets none, as the keys may be meant for a pager. */
bool streams_want_terminal(void);

/* Starts copying, and fills `given` with the command's three descriptors. `master` and `slave` may both be -1. */
void streams_start(int master, int slave, int given[3]);
/* Passes on what the command has written, without waiting for its children. False if output was lost. */
bool streams_finish(void);

/* These do nothing without a terminal. The first passes on its size and makes it raw; false if we are in the
 * background. */
bool terminal_attach(void);
void terminal_restore(void);
