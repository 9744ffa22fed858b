/* Which of a project's files git ignores. */
#pragma once

#include "jailed_git.h"

typedef struct {
    const PolicyInput *options; /* with the project */
    const char *scratch;        /* where a workshop can be made */
    int real;                   /* the open project */
    int drafted;                /* an open tree whose .gitignore files count instead, or -1 */
} IgnoreRules;

/*
 * Gives those of the relative paths that git ignores, sorted. A directory's path ends with a slash. If git cannot tell,
 * there are none.
 */
Strings find_ignored(const IgnoreRules *rules, const Strings *paths);

/* Says where the sorted paths are, as in "node_modules/, a.pyc and 3 more". The caller frees. */
char *ignored_places(const Strings *sorted);
