#pragma once

#include "base/text.h"

/*
 * The dynamic loader and the libraries that this program was linked with, as they were found. A package manager may
 * keep them anywhere, and our helpers need them in the jail. Preloaded libraries are left out.
 */
Strings own_libraries(void);
