/* The options that the front end and the verbs of agent-sandbox-ctl share. */
#pragma once

#include "policy/policy.h"

typedef struct {
    PolicyInput input; /* the operands are input.command */
    const char *worktree, *start_dir, *env_file, *status_fd;
    const char *draft; /* the draft to resume */
    bool dry_run, json, help, version;
} Options;

/*
 * Dies on a bad option. With `command_ends`, the first operand ends the options. Without it, options and operands may
 * be mixed, and --json is accepted.
 */
Options options_parse(int argc, char *const *argv, bool command_ends);

/* Appends one line of help for each option. */
void options_describe(Buf *out);

/* These remove a verb's own option from argv before options_parse runs. They return NULL or false if it is absent. */
const char *take_value(int *argc, char **argv, const char *name);
bool take_flag(int *argc, char **argv, const char *name);
