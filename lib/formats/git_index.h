/* Git's index, read without running git. A jail may have written it. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *name;
    const uint8_t *id; /* of its object */
    uint32_t mode, size, seconds, nanoseconds;
} IndexEntry;

enum { GIT_LINK_MODE = 0160000 };

/* Return false to stop. Entries come in byte order. */
typedef bool (*IndexVisitor)(const IndexEntry *entry, void *state);

/* Versions 2 to 4. Damage ends the walk. */
void index_walk_bytes(const void *bytes, size_t size, size_t hash_size, IndexVisitor visit, void *state);

/* Reads at most `max_bytes` of GIT_DIR/index. */
void index_walk(const char *git_dir, size_t hash_size, size_t max_bytes, IndexVisitor visit, void *state);
