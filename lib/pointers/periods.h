/* When the user's jails ran. A jail cannot set a file's time of change, and renaming a directory above keeps it. */
#pragma once

#include "base/text.h"

typedef struct {
    uint64_t start, end; /* in nanoseconds since 1970 */
} Period;
typedef LIST(Period) Periods;

/* Adds those of the runs that have been reviewed. */
void periods_recall(const char *state, Periods *periods);
/* Stores the time from the last write to a run's file until now. False with errno. */
bool periods_note(const char *state, const char *run_file);
/* Whether `path` was last changed in one of the periods, and `dir` or one above it may have been moved since. */
bool may_come_from_jail(const Periods *periods, const char *path, const char *dir);
