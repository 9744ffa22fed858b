/* The seccomp filter for the duties of jail/duties.h. */
#pragma once

#include <seccomp.h>

/* Adds the rules to a filter that allows everything else. 0, or a negative errno. */
int duties_add_rules(scmp_filter_ctx filter, unsigned duties);
