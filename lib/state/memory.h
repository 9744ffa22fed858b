/* State that persists between launches, where no jail can reach it. A file that exists but cannot be read is fatal. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings hidden_links; /* see hidden_links in view/rules.h */
    Strings secrets;      /* masked in earlier runs; kept so that a jail cannot push them past the scan's limits */
    Strings tracked;      /* secret-like names that git tracked at the first launch */
    Strings repositories; /* the submodules at the first launch */
    bool known;           /* this is not the first launch */
} ProjectMemory;

ProjectMemory project_recall(const char *project);
/* Writes only if something changed. */
bool project_remember(const char *project, const ProjectMemory *memory);

/* Every directory that any jail of this user could write. */
Strings writable_recall(void);
bool writable_remember(const Strings *dirs);
