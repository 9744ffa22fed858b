/* Each verb gets the words from its own name on, and returns the exit status. */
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

/* The options, with that many operands (SIZE_MAX for any), which are moved to `operands`. Dies with `usage` otherwise.
 */
Options verb_options(int argc, char **argv, size_t count, Strings *operands, const char *usage);

/* The project that the options name. Any directory will do. */
const Policy *policy_anywhere(Options *options);

/* The plan that a launch with those options would run. `device` is as in a Request. */
const Plan *plan_to_judge(const Options *options, const char *device);

#define VERB(name, ...) int verb_##name(int argc, char **argv);
#include "verbs.def"
#undef VERB
