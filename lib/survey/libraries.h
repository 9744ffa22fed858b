#pragma once

#include "base/text.h"

/*
 * The dynamic loader and the libraries that this program was linked with, as they were found. A package manager may
 * keep them anywhere, and our helpers need them in the jail. Preloaded libraries are left out.
 */
Strings own_libraries(void);

/* Whether the C library that we run with has this text among its constants or the names of its symbols. */
bool libc_has_text(const char *text);
