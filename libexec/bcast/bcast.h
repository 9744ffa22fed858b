/* All of this runs inside a jail, so it can read and write only what that jail can. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

/* A file on its way: its content is the next `size` bytes of `fd`. */
typedef struct {
    int fd;
    uint64_t size;
    mode_t mode;
    struct timespec times[2]; /* as for futimens */
} Source;

/* files.c. A failure leaves the cause in errno. */

bool source_from(int fd, Source *source);
bool source_open(const char *path, Source *source);
/* Copies the rest of its content, and counts `size` down. */
bool source_copy(Source *source, int to);
/* Writes it at `path`. An existing file fails with EEXIST, unless `replaces`. */
bool source_place(Source *source, const char *path, bool replaces);

/* libraries.c */

/* The shared libraries that the program loads, except those beneath `excluded`: directories with commas, or "none". */
Strings libraries_of(const char *program, const char *excluded);
/* Makes the directory for the libraries of the program at `path`. NULL with errno. The caller frees. */
char *make_library_dir(const char *path, bool may_exist);
