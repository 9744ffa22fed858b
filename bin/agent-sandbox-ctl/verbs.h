/* Each verb receives the arguments starting at its own name, and returns the exit status. */
#pragma once

#include "plan/plan.h"
#include "policy/options.h"

typedef struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *usage, *help;
} Verb;

/* Runs the verb that argv[1] names, or prints help. `verbs` ends with an empty one. */
int dispatch(const char *command, const Verb *verbs, int argc, char **argv);

/*
 * Parses the options and moves the operands to `operands`. Dies with `usage` unless there are `count` operands;
 * SIZE_MAX allows any number.
 */
Options verb_options(int argc, char **argv, size_t count, Strings *operands, const char *usage);
/* The same for a verb that can judge as another user, or on another host or partition. */
Options preview_options(int argc, char **argv, size_t count, Strings *operands, const char *usage);

/* Loads the policy without checking that the directory is allowed to be a project. */
const Policy *policy_anywhere(Options *options);

/* The plan that a launch with these options would run. `device` is a path that `explain device` asks about, or NULL. */
const Plan *plan_to_judge(const Options *options, const char *device);

#define VERB(name, ...) int verb_##name(int argc, char **argv);
#include "verbs.def"
#undef VERB
