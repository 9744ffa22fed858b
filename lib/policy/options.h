/* The options that the front end and the verbs of agent-sandbox-ctl share. */
#pragma once

#include "policy/policy.h"

typedef struct {
    PolicyInput input; /* the operands are input.command */
    const char *worktree;
    const char *draft; /* the one to resume */
    bool dry_run, json, help, version;
} Options;

/* Dies on a bad option. With `command_ends` the first operand ends the options; without, they mix and --json is one. */
Options options_parse(int argc, char *const *argv, bool command_ends);

/* One line for each. */
void options_describe(Buf *out);
