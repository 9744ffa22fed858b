/*
 * While the jail runs, the launcher must never wait for whoever reads its messages and status records, or a full pipe
 * or a stopped terminal would switch off the limits. So they go to a file in memory, and a thread passes them on.
 */
#pragma once

/* `status_fd` is 0 for stderr. */
void outbox_open(int status_fd);
/* Starts passing on what has been written so far. Never waits. */
void outbox_send(void);
/* For when the jail has ended: waits until the reader has taken everything. Messages go straight to it again. */
void outbox_close(void);
