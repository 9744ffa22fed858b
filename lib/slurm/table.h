/* How each option of a Slurm command is treated. share/profiles/slurm/common.options describes the files. */
#pragma once

#include "base/text.h"

typedef enum { VALUE_NONE, VALUE_NEEDED, VALUE_OPTIONAL } Arity;
typedef enum { TREAT_PASS, TREAT_HOSTS, TREAT_SELF, TREAT_OWN, TREAT_ABOUT, TREAT_REFUSE } Treatment;

typedef struct {
    char *name;
    char letter; /* 0 for none */
    Arity arity;
    Treatment treatment;
    char *reason; /* of a refusal */
} OptionRule;

typedef struct {
    char *spelling;
    size_t rule; /* an index into the table's rules */
} Synonym;

typedef struct {
    LIST(OptionRule) rules;
    LIST(Synonym) names; /* long names and their aliases */
    LIST(Synonym) variables;
    Strings kept; /* variables that reach Slurm as they are */
} OptionTable;

/* Reads DIR/COMMAND.options. Dies if it is missing or malformed. */
OptionTable option_table_load(const char *dir, const char *command);

/* Allows a site's own option: NAME, NAME= or NAME[=], with or without dashes. It cannot redefine a known option. */
void option_table_allow(OptionTable *table, const char *item);

/* By a whole name or, as getopt_long does, a prefix that fits only one option. NULL with the reason. */
const OptionRule *option_by_name(const OptionTable *table, const char *name, Error *error);
const OptionRule *option_by_letter(const OptionTable *table, char letter);
const OptionRule *option_by_variable(const OptionTable *table, const char *variable);
