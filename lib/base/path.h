/* Paths as text: nothing here looks at the file system. Every returned `char *` is the caller's to free. */
#pragma once

#include "base/text.h"

char *path_join(const char *dir, const char *name);
/* The same, unless `path` is absolute. */
char *path_from(const char *base, const char *path);

/* Drops ".", repeated and final slashes. Keeps "..", whose meaning depends on symlinks. */
char *path_tidy(const char *path);

/* Whether `path` is `dir` or beneath it. Both are tidy and absolute. */
bool path_within(const char *path, const char *dir);
bool path_beneath(const char *path, const char *dir);
bool within_any(const char *path, const Strings *dirs);

/* The part of `path` after `dir`, which it is within, with no leading slash. */
const char *path_relative(const char *path, const char *dir);

char *path_parent(const char *path);
const char *path_name(const char *path);
bool path_has_glob(const char *path);
/* The directory in which a pattern's first wildcard applies, or the path itself if it has none. */
char *path_before_glob(const char *pattern);

/* An order in which each directory is directly followed by all that is beneath it. */
int path_compare(const char *a, const char *b);
