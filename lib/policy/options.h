/* The options that the front end and the verbs of agent-sandbox-ctl share. */
#pragma once

#include "policy/policy.h"

typedef struct {
    PolicyInput input; /* the operands are input.command */
    const char *worktree, *start_dir, *env_file, *status_fd;
    const char *draft; /* the one to resume */
    bool dry_run, json, help, version;
} Options;

/* Dies on a bad option. With `command_ends` the first operand ends the options; without, they mix and --json is one. */
Options options_parse(int argc, char *const *argv, bool command_ends);

/* One line for each. */
void options_describe(Buf *out);

/* Takes an option of a verb's own out of the words, before they are parsed. NULL or false if it is absent. */
const char *take_value(int *argc, char **argv, const char *name);
bool take_flag(int *argc, char **argv, const char *name);
