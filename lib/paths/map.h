/* Follows a path one name at a time, and tells which symlinks it crossed. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

typedef struct {
    char *path;       /* without symlinks; what is absent is kept as written */
    int problem;      /* 0 if it exists, else an errno */
    size_t reached;   /* the length of the part of `path` that exists */
    struct stat info; /* if it exists */
    Strings links;    /* where each symlink on the way is */
} Resolved;

Resolved resolve(const char *path);
/* While on, each name is looked up only once: a plan asks about the same few directories hundreds of times. */
void resolve_remember(bool on);
/* As realpath, for an absolute path. */
char *resolve_real(const char *path);
void resolved_free(Resolved *resolved);
#define AUTO_RESOLVED __attribute__((cleanup(resolved_free)))

/* The first link on the way that lies beneath one of `dirs`, or NULL. */
const char *link_beneath(const Resolved *resolved, const Strings *dirs);
