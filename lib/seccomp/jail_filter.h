/* Seccomp filters, compiled from the lists in share/profiles/seccomp. */
#pragma once

#include "base/text.h"
#include "seccomp/needs.h"

typedef struct {
    int level; /* SECCOMP_LEVEL_ */
    bool nesting;
    bool open_network;
    unsigned needs; /* of seccomp/needs.h */
} FilterShape;

/* Fills an empty `out` with the programs, each as put_bytes writes it. Compiling is slow, so they are kept in
 * `cache_dir` unless NULL. */
void seccomp_filters(FilterShape shape, const char *cache_dir, Buf *out);
