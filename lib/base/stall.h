/* A look-up on a stalled file server cannot be interrupted, so a second thread tells the user what is being waited for.
 */
#pragma once

/* Between these the process has two threads, and so cannot enter a user namespace. */
void stall_watch_begin(void);
void stall_watch_end(void);
