/* What one launch leaves for the next, outside every jail's reach. A file that is there but unreadable is fatal. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings hidden_links; /* as in View */
    Strings secrets;      /* masked before, so that a jail cannot push them past the scan's bounds */
    Strings tracked;      /* secret-like names that git tracked at the first launch */
    Strings repositories; /* the submodules that it had then */
    bool known;           /* this is not the first launch */
} ProjectMemory;

ProjectMemory project_recall(const char *project);
/* Writes only if something changed. */
bool project_remember(const char *project, const ProjectMemory *memory);

/* Every directory that any jail of this user could write. */
Strings writable_recall(void);
bool writable_remember(const Strings *dirs);
