/* The only code in this folder that touches the file system. Planning never calls it. */
#pragma once

#include "paths/taint.h"

/* An open map of the real file system. */
PathMap host_path_map(void);
/* The same, with the mounts and tainted directories of `sealed`. For questions that come after planning. */
PathMap host_path_map_like(const PathMap *sealed);

/* Dies if a link that a jail could have made is on the way. A relative path starts in the current directory. */
void refuse_planted(const PathMap *map, const char *path);

/* The text of a regular file that no planted link leads to, or NULL. It reads the file. The caller frees. */
char *read_unplanted(const PathMap *map, const char *path);
