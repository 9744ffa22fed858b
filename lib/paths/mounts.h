/* What the host's mount table says about a path. */
#pragma once

#include "base/text.h"

/* The other names that bind mounts give to a path without symlinks, or to parts of it. A block must hold under all. */
Strings mount_aliases(const char *path);
/* Before that: a draft is mounted there, and the other names that matter are the real project's. */
void mount_aliases_see_through(const char *project);

/* A place at or beneath `dir` where the automounter may yet mount something, or NULL. */
const char *automount_within(const char *dir);
