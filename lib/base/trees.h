/* Directory trees that a jail may have written: no symlink in them is followed. */
#pragma once

#include <stdbool.h>

/* Renames, or across file systems copies and then removes. Keeps files, directories and links; no setuid bit. */
bool move_tree(int from_dir, const char *from, int to_dir, const char *to);
