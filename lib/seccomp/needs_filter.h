/* The seccomp filter for the needs of seccomp/needs.h. */
#pragma once

#include <seccomp.h>

/* Adds the rules to a filter that allows everything else. 0, or a negative errno. */
int needs_add_rules(scmp_filter_ctx filter, unsigned needs);
