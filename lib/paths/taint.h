/* A path is tainted if a jail could have written it. Nothing tainted is run, sourced or followed outside a jail. */
#pragma once

#include "paths/map.h"

/*
 * TAINTED_FOR_NOW is a home that this jail may write. No program is run from there while the jail lives, but the user's
 * settings there are still believed at launch, or a writable home would be of no use.
 */
typedef enum { UNTAINTED, TAINTED_FOR_NOW, TAINTED } Taint;

/* Whether a jail could have written `path` or a symlink on the way to it. */
Taint path_taint(const PathMap *map, const char *path);

/* The first link on the way that a jail could have made and that is not known to be the user's, or NULL. */
const char *planted_link(const PathMap *map, const Resolved *path);
/* The first link on the way that lies beneath one of `dirs`, or NULL. */
const char *link_beneath(const Resolved *path, const Strings *dirs);
