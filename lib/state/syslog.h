/* Records as syslog messages: "agent-sandbox[PID]: user=NAME run=ID [job=ID parent=RUN] [continued ]RECORD". */
#pragma once

#include "state/job_index.h"

#define SYSLOG_TAG "agent-sandbox"
#define SYSLOG_CONTINUED "continued "

/* A whole message stays under 4096 bytes. `journalctl -o json` leaves out longer ones, and rsyslog cuts at 8 KiB. */
enum { SYSLOG_PART_MAX = 3700, SYSLOG_WAIT_MS = 2000 };

/* Whose records they are. `job` is NULL outside a job. The caller frees. */
char *syslog_label(const char *user, const char *run, const JobRun *job);

/*
 * Sends the whole lines of `records` from offset `*sent` on, and moves that. It never waits: false with EAGAIN means
 * that syslog is busy. `*socket` is replaced if the daemon has been restarted.
 */
bool syslog_send(int *socket, const char *label, const Buf *records, size_t *sent);

/* For a launch that has no log to copy. It gives up in silence if syslog is absent or stays busy. */
void syslog_send_once(const char *label, const Buf *records);
