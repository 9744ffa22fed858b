/* A look-up on a stalled file server cannot be interrupted, so a second thread tells the user what is being waited for.
 */
#pragma once

#include <sys/types.h>

/* Between these calls the process has two threads, and so cannot enter a user namespace. */
void stall_watch_begin(void);
void stall_watch_end(void);

/* Makes the notice report on child `pid` while we wait for it. Pass 0 afterwards. */
void stall_watch_process(pid_t pid);
