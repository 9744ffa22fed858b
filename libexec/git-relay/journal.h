#pragma once

#include "monitor.h"

/* One use of a remote, for the run's log. */
typedef struct {
    const char *operation; /* fetch, push, lfs-download, lfs-upload or lfs-locks; "use" if it is not known */
    Remote remote;
    char *refs; /* of a push, or NULL */
    int64_t sent, received;
    Problem problem; /* its reason is empty if all went well */
} Use;

/* Frees `refs`. */
void journal_add(Use *use);
