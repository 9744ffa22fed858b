/* A file cache for results that are slow to compute. Callers must cope with any read or write failing. */
#pragma once

#include "base/text.h"

/* Adds the file's device, inode, size and times to a hash, so that the hash changes when the file does. */
uint64_t hash_file_identity(uint64_t hash, const char *path);

/* DIR/NAME-HASH, where HASH covers `key` and the running program's file, so that no other build uses it. */
char *cache_path(const char *dir, const char *name, uint64_t key);

/* Fills an empty `out`. False if the file is absent or damaged, or was written with another `context`. */
bool cache_read(const char *path, uint64_t context, Buf *out);

/* Replaces whatever is at the path. */
void cache_write(const char *path, uint64_t context, const Buf *bytes);
