/* Reads a Slurm command's options as Slurm does, from words, variables and a script's directives. */
#pragma once

#include "slurm/table.h"

typedef struct {
    const OptionRule *rule;
    char *value;          /* NULL when there is none */
    const char *variable; /* the variable that it came from, or NULL */
} Option;

/* In the order given, so the last of a name wins. */
typedef LIST(Option) Options;

enum { OPTIONS_MAX = 20000 };

/*
 * Reads words from `*at` as getopt_long would. With `operands`, it collects them and reads to the end. Without, it
 * stops with `*at` on the first operand.
 */
bool options_from_words(const OptionTable *table, const Strings *words, size_t *at, Options *options, Strings *operands,
                        Error *error);

/* Appends the option of each variable that is set. */
void options_from_variables(const OptionTable *table, const Strings *env, Options *options);

/* The last of that name, or NULL. */
const Option *options_find(const Options *options, const char *name);
/* Its value; NULL if it is absent or has none. */
const char *options_value(const Options *options, const char *name);
void options_add(Options *options, const Option *option);
void options_drop(Options *options, const char *name);
void options_free(Options *options);

/* --NAME or --NAME=VALUE; the caller frees. */
char *option_text(const Option *option);

typedef struct {
    LIST(Strings) components; /* the words of each part of a heterogeneous job; at least one */
    const char *foreign;      /* "#PBS" or the like, if the script has such a line */
} Directives;

enum { COMPONENTS_MAX = 128 };

/* The #SBATCH lines of a NUL-terminated script. Free the result also after a failure. */
bool directives_read(const char *script, Directives *directives, Error *error);
void directives_free(Directives *directives);
/* Whether the line is neither blank nor a comment, and so ends the directives. */
bool is_code(const char *line);
