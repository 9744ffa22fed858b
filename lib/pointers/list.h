/* The shipped list of the places where pointers are looked for. */
#pragma once

#include "base/text.h"

/* The words on those lines of share/profiles/pointers.list that begin with `kind`. They live as long as the process. */
const Strings *pointers_listed(const char *kind);
/* Whether one of them, as a pattern, matches the name. */
bool pointers_list_has(const char *kind, const char *name);
