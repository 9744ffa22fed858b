/* State that persists between launches, where no jail can reach it. A file that exists but cannot be read is fatal. */
#pragma once

#include "base/text.h"

typedef struct {
    Strings hidden_links; /* see hidden_links in view/rules.h */
    Strings secrets;      /* the paths that version 0.1.0 masked; state/secrets.h has the later ones */
    Strings tracked;      /* secret-like names that git tracked at the first launch */
    Strings repositories; /* the submodules at the first launch, and nested repositories that a full scan found */
    bool known;           /* this is not the first launch */
} ProjectMemory;

ProjectMemory project_recall(const char *project);
/* Adds to what is stored. Writes only if something changed. */
bool project_remember(const char *project, const ProjectMemory *memory);

/* How far the scans for a project's secrets have come. */
typedef struct {
    Strings names;        /* the entries of PROJECT_SECRETS that the whole project has been scanned for */
    const char *next_dir; /* where the scan beside a run goes on; empty for the top */
} ScanProgress;

ScanProgress progress_recall(const char *project);
/* Adds the names, and replaces the directory. */
bool progress_remember(const char *project, const ScanProgress *progress);
/* Counts a run that ended before its scan got anywhere. True for every `n`th. */
bool is_nth_short_run(const char *project, unsigned n);

/* Every directory that any jail of this user could write. */
Strings writable_recall(void);
bool writable_remember(const Strings *dirs);
