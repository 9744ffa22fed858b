/* Results that are slow to make, kept for the program that made them. A cache may always fail. */
#pragma once

#include "base/text.h"

/* Adds to a hash what tells this file from one that was there earlier, or from none. */
uint64_t hash_file_identity(uint64_t hash, const char *path);

/* DIR/NAME-HASH, where HASH covers `key` and the running program's file, so that no other build uses it. */
char *cache_path(const char *dir, const char *name, uint64_t key);

/* Fills an empty `out`. False if the file is absent or damaged, or was written with another `context`. */
bool cache_read(const char *path, uint64_t context, Buf *out);

/* Replaces whatever is at the path. */
void cache_write(const char *path, uint64_t context, const Buf *bytes);
