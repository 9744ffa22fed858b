/*
 * Just enough of sh, zsh, fish and csh to tell which files a text would read. Nothing is run, and every branch counts
 * as taken, so a variable has a list of possible values.
 */
#pragma once

#include "pointers.h"

/* Stands in a word for a part that cannot be known. */
#define UNKNOWN "\001"

typedef struct {
    Inspection *self;
    Pointer pointer; /* its holder is the file that is being read */
    int nesting;     /* of command substitutions */
} Shell;

/* shell.c */
void shell_read(const Shell *shell, const char *text);

/* shell_words.c */
/* Where the word that starts there ends. */
const char *shell_word_end(const char *at);
/* The values that a word may have, without its quotes. Wildcards are left in. */
Strings shell_expand(const Shell *shell, const char *word);
/* The existing paths that one argument may stand for. */
Strings shell_paths(const Shell *shell, const char *word);
/* With `replaces` the earlier values are dropped. */
void shell_assign(const Shell *shell, const char *name, const Strings *values, bool replaces);
