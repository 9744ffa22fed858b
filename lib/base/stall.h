/* A look-up on a stalled file server cannot be interrupted, so a second thread tells the user what is being waited for.
 */
#pragma once

#include <sys/types.h>

/* Between these the process has two threads, and so cannot enter a user namespace. */
void stall_watch_begin(void);
void stall_watch_end(void);

/* We are now waiting for that child, so it is the one that may be stalled. 0 when we no longer are. */
void stall_watch_process(pid_t pid);
