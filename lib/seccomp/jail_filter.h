/* Seccomp filters, compiled from the lists in share/profiles/seccomp. */
#pragma once

#include "base/text.h"
#include "seccomp/needs.h"

typedef struct {
    int level; /* a SECCOMP_LEVEL_ value */
    bool nesting;
    bool open_network;
    bool slingshot; /* the jail has those devices */
    unsigned needs; /* NEED_ flags from seccomp/needs.h */
    uint64_t maker; /* identifies the program that chose this shape, so that a rebuilt one uses no old cache */
} FilterShape;

/*
 * Fills an empty `out` with the programs, each as put_bytes writes it. Compiling is slow, so they are cached in
 * `cache_dir` unless that is NULL.
 */
void seccomp_filters(FilterShape shape, const char *cache_dir, Buf *out);
