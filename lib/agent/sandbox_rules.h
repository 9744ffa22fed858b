/*
 * An agent's own sandbox needs nesting. Where that is forbidden its profile switches the sandbox off, and the jail must
 * then forbid what the sandbox would have, or the agent is not started. AGENT_SANDBOX says how to tell its mode.
 */
#pragma once

#include "policy/policy.h"

enum { NO_PROJECT_WRITES = 1, NO_GIT_WRITES = 2, NO_OTHER_WRITES = 4, NO_NETWORK = 8, ALL_LIMITS = 15 };

typedef struct {
    unsigned limits;
    const char *mode;        /* as AGENT_SANDBOX names it */
    const char *source;      /* the option or file that chose it, in words */
    const char *unsupported; /* the source of a rule that no jail can enforce, or NULL */
    const char *fault;       /* why the mode cannot be told, or NULL */
} InnerSandbox;

typedef enum {
    MODE_OFF,
    MODE_WORKSPACE,
    MODE_READ_ONLY,
    WITH_NETWORK,
    WITHOUT_COMMITS,
    UNSUPPORTED,
    LABEL_COUNT
} ModeLabel;
typedef enum { TEST_ALWAYS, TEST_SUBCOMMAND, TEST_WORD, TEST_OPTION, TEST_JSON, TEST_TOML, TEST_COUNT } ModeTest;
extern const char *const sandbox_labels[LABEL_COUNT];

/* An entry of AGENT_SANDBOX: LABEL:TEST[=PATTERN|PATTERN...][:FILE] */
typedef struct {
    ModeLabel label;
    ModeTest test;
    Strings patterns;
    const char *file;
} Condition;

/* The caller frees the patterns. */
Condition sandbox_condition(const Entry *entry);
/* How many of the words, from the first on, one of the patterns matches: an option, or an option and its value. */
size_t words_matched(const Strings *patterns, char *const *words);
/* How many of the words are an option that would switch the agent's own sandbox on again. */
size_t inner_sandbox_option(const Agent *agent, char *const *words);

/* Dies if the mode could not be told, or if the jail has no way to enforce it. */
void inner_sandbox_require(const Policy *policy, const Agent *agent, const InnerSandbox *wanted);
/* Sentences that say why the agent's sandbox cannot run, and what the user can do. The caller frees. */
char *inner_sandbox_advice(const Policy *policy, const Agent *agent);
