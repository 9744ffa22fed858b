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

/* The plan that a launch with those options would run. */
const Plan *plan_to_judge(const Options *options);

int verb_doctor(int argc, char **argv);
int verb_verify(int argc, char **argv);
int verb_explain(int argc, char **argv);
int verb_accept(int argc, char **argv);
int verb_config(int argc, char **argv);
int verb_runs(int argc, char **argv);
int verb_log(int argc, char **argv);
int verb_report(int argc, char **argv);
int verb_stop(int argc, char **argv);
int verb_gc(int argc, char **argv);
int verb_diff(int argc, char **argv);
int verb_apply(int argc, char **argv);
int verb_discard(int argc, char **argv);
int verb_allow(int argc, char **argv);
int verb_deny(int argc, char **argv);
int verb_watch(int argc, char **argv);
