/* What the host's mount table says about a path. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *device, *root, *point;
    bool is_automount;
} Mount;
typedef LIST(Mount) Mounts;

/*
 * Takes over the text of /proc/self/mountinfo. `drafted` is the project if a draft is mounted on it, else NULL. That
 * mount is left out, because it is the real project whose other names must be blocked.
 */
Mounts mounts_parse(char *text, const char *drafted);

/* The mount that shows a path without symlinks, or NULL. */
const Mount *mount_of(const Mounts *mounts, const char *path);

/* The other names that bind mounts give to a path without symlinks, or to parts of it. A block must hold under all. */
Strings mount_aliases(const Mounts *mounts, const char *path);

/* A place at or beneath `dir` where the automounter may yet mount something, or NULL. */
const char *automount_within(const Mounts *mounts, const char *dir);
