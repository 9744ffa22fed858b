/* The names in a project's cache directory, which holds its private caches and what tools install. The caller frees. */
#pragma once

/* The project's path, for `ctl kept --all`. */
#define KEPT_PROJECT_FILE "project-v1"
/* The mount points, links and copies that launches have put in the lasting directories. */
#define KEPT_PLACED_FILE "placed-v1"
/* One directory for each path of TOOL_KEPT. */
#define KEPT_DIRS "kept-v1"
/* The {kept} directory of each tool. */
#define KEPT_TOOLS "tools-v1"

/* No name has a slash in it, so that a jail's link in one directory is never on the way to another. */
char *private_cache_dir(const char *cache_dir, const char *home, const char *path);
char *kept_dir(const char *cache_dir, const char *home, const char *path);
