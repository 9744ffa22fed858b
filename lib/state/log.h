/*
 * The run's log: JSON Lines, each {"v":1,"time":...,"event":...} and fields of its own. Helpers get the descriptor.
 * It is opened for appending and each record is one write, so that writers do not mix. Never log a secret.
 *
 *     Buf record = log_begin("mail");
 *     json_text(&record, "program", name);
 *     log_end(log_fd, &record);
 */
#pragma once

#include "base/json.h"

enum { LOG_FORMAT = 1, LOG_SIZE_MAX = 64 * 1024 * 1024 };

/* From now on, this process's records are also written to `fd`. */
void log_copy_to(int fd);

Buf log_begin(const char *event);

/* Writes and frees the record. Does nothing for a negative descriptor. False if it could not be written. */
bool log_end(int log_fd, Buf *record);
/* Like log_end, but skips the copy. For records that the jail can produce without limit, which would flood the copy. */
bool log_end_uncopied(int log_fd, Buf *record);
/* As log_end, even if the log is full. */
bool log_end_last(int log_fd, Buf *record);
