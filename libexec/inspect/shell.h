/*
 * Just enough of sh, zsh, fish and csh to tell which files a text would read. Nothing is run, and every branch counts
 * as taken, so a variable has a list of possible values.
 */
#pragma once

#include "pointers.h"

/* Stands in a word for a part that cannot be known. */
#define UNKNOWN "\001"
/* Followed by a path, stands for that file's text. */
#define TEXT_OF "\002"
/* In a function, these stand for $1 and for $@. */
#define FIRST_ARGUMENT "\003"
#define EACH_ARGUMENT "\004"

typedef struct {
    Inspection *self;
    Pointer pointer; /* its holder is the file that is being read */
    int nesting;     /* of command substitutions */
} Shell;

/* shell.c */
void shell_read(const Shell *shell, const char *text);
/* The words of the first simple command. Returns where it ends. */
const char *shell_split(const char *text, Strings *words);

/* shell_output.c */
/* What a command would print, if it is one of the few whose output can be told. Any other is read for pointers. */
Strings shell_output(const Shell *shell, const char *command);

/* shell_words.c */
/* Where the word that starts there ends. */
const char *shell_word_end(const char *at);
/* The values that a word may have, without its quotes. Wildcards are left in. */
Strings shell_expand(const Shell *shell, const char *word);
/* The same for each of the words, which end with NULL. */
Strings shell_expand_all(const Shell *shell, char *const *words);
/* A variable's possible values. */
Strings shell_look_up(const Shell *shell, const char *name);
/* The existing paths that one argument may stand for. */
Strings shell_paths(const Shell *shell, const char *word);
/* With `replaces` the earlier values are dropped. */
void shell_assign(const Shell *shell, const char *name, const Strings *values, bool replaces);
