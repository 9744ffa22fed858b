/* What a run did to its project that cannot be seen there afterwards. It is kept beside the run's log, for `report`. */
#pragma once

#include "base/text.h"

#define RUN_CHANGES_NAME "changes-v1"

/* Paths are relative to the project, and a directory's ends with a slash. */
typedef struct {
    bool is_draft;   /* then `changed` and `deleted` are complete */
    Strings listed;  /* otherwise `deleted` is complete only for these directories; the project itself is "" */
    Strings changed; /* only for a draft */
    Strings deleted;
    Buf reflog; /* what git added to the log of HEAD, unparsed */
} RunChanges;

/* Both give false with errno. */
bool run_changes_save(const char *run_id, const RunChanges *changes);
bool run_changes_load(const char *run_id, RunChanges *changes);
