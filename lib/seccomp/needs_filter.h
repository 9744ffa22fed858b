/* Turns the NEED_ flags of seccomp/needs.h into seccomp rules. */
#pragma once

#include <seccomp.h>

/* Adds the rules to a filter whose default action is to allow. Returns 0 or a negative errno. */
int needs_add_rules(scmp_filter_ctx filter, unsigned needs);
