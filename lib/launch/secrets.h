/* What the launcher knows of the project's secrets. */
#pragma once

#include "survey/scan.h"
#include "view/rules.h"

/* A file that is masked. Descriptors give the present paths, however the jail has renamed things. */
typedef struct {
    FoundSecret secret; /* as it was last remembered */
    const Rule *rule;
    int file; /* -1 once it has been deleted */
    int dir;  /* with `name`, where an editor would save a new version; -1 once another entry has taken over */
    const char *name;
    const char *first;   /* its path when this run found it */
    bool is_under_draft; /* `file` is in the real project, beneath a draft */
} Followed;

typedef struct {
    ScanReport planned;
    LIST(Followed) followed;
    SecretChanges changes; /* not yet stored */
    uint64_t began;

    /* The scan beside the run. */
    Helper scanner;
    int64_t scan_at; /* when to start it; NO_DEADLINE once that is done, or if there is no need */
    bool has_progressed;
} Secrets;
