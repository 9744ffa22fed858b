/*
 * A jail's terms: what it was asked for, so that an agent-sandbox that is started inside can tell whether it asks for
 * more. They are NAME=VALUE texts with keys by name, because that program may be of another version.
 */
#pragma once

#include "plan/plan.h"
#include "policy/options.h"

void terms_encode(const Plan *plan, Buf *out);
/* Those of the jail that this process is in. Empty outside, whatever the environment says. */
Strings terms_of_this_jail(void);

/* Never NULL. */
const char *term(const Strings *terms, const char *name);
bool terms_have(const Strings *terms, const char *name, const char *value);
/* How many jails deep it is; 0 outside. */
uint64_t terms_depth(const Strings *terms);
/* Whether the current directory is the one that the jail's command started in. */
bool is_in_start_dir(const Strings *terms);

/* The first option or variable of a command line that the jail does not already fulfil, or NULL. */
const char *terms_lack(const Strings *terms, const Options *options, const Strings *invocation);
