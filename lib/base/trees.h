/* Directory trees that a jail may have written: no symlink in them is followed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Copies files, directories and links, with no setuid bit. After a failure it still copies the rest. */
bool copy_tree(int from_dir, const char *from, int to_dir, const char *to);

/* Like copy_tree for one file or symlink, but without fsync. */
bool copy_loosely(int from_dir, const char *from, int to_dir, const char *to);

/* Copies the file or symlink `path` below `root` to the absolute path `to`, and makes the directories above that. */
bool copy_out(int root, const char *path, const char *to);

/* Renames, or across file systems copies and then removes. */
bool move_tree(int from_dir, const char *from, int to_dir, const char *to);

/* Gives the owner the rights that moving or copying the tree needs, wherever it can. */
void open_up_tree(int dir, const char *name);

/* The tree's disk usage in bytes. Unreadable entries are skipped. */
uint64_t tree_size(int dir, const char *name);
