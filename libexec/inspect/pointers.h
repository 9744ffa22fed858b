/* Following pointers. Each reader finds pointers of one sort, and hands them to follow(), which alone decides. */
#pragma once

#include "inspect.h"
#include "pointers/list.h"

/* What a pointer is meant to lead to. */
typedef enum {
    TO_SHELL_FILE,
    TO_FUNCTIONS, /* a directory of shell files */
    TO_SETTINGS,
    TO_CERTIFICATES,
    TO_LIBRARY,     /* a directory of code, or one archive */
    TO_PROGRAMS,    /* an entry of PATH */
    TO_SCRIPT,      /* a script or program. Anything else is not shown */
    TO_IMPORTED,    /* a file that a script loads */
    TO_HOOKS,       /* a directory of scripts */
    TO_PACKAGE,     /* the directory that a server is run from */
    TO_STORE,       /* git's objects */
    TO_LARGE_FILES, /* git-lfs's */
    TO_DOTFILE,     /* whatever a link in an editor's set-up stands for */
    TO_STATE,       /* whatever a link in an agent's state stands for */
    TO_SYSTEM,      /* whatever one of root's links stands for */
    TO_SOFTWARE,    /* whatever a module names */
    TARGET_COUNT
} Target;

typedef enum {
    BY_USER,
    BY_ROOT,
    BY_PROJECT, /* the user's, but in a project's file, which may have come from anywhere */
    BY_ANYONE,  /* a jail could have written it */
} Author;

typedef struct {
    Target target;
    Author author;
    const char *holder; /* a file, a link, or $NAME */
    const char *user;   /* if the launch is to warn when the target is missing: "the hook Stop in FILE names" */
    int depth;          /* how many pointers led to this one */
} Pointer;

/* pointers.c */
void follow(Inspection *self, Pointer pointer, const char *path);
/* The same for each entry of a list such as PATH. */
void follow_each(Inspection *self, Pointer pointer, const char *list);
/* A pointer in the file `holder`, to which `outer` has led. */
Pointer pointer_within(Pointer outer, const char *holder, Target target);
/* False unless pointers.list has that variable, or with `suffix` "-key" that key. */
bool listed_target(const char *name, const char *suffix, Target *target);

/* authors.c */
typedef void TextReader(Inspection *self, Pointer pointer, const char *text);
/* Reads the file that is the pointer's holder. Lines that a jail may have written are read as BY_ANYONE. */
void read_by_author(Inspection *self, Pointer pointer, WatchKind kind, TextReader *reader);
/* The watch for a path that a jail can or could write, else NULL. The caller frees. */
char *watch_if_tainted(const Inspection *self, WatchKind kind, const char *path);
/* Follows the links in a directory. `dir` has no symlinks. */
void follow_links_in(Inspection *self, Pointer pointer, const char *dir);

/* The readers. */
TextReader read_shell;  /* shell.c: start-up files, or with TO_SCRIPT a command or script */
TextReader read_script; /* scripts.c */
/* scripts.c: a bare command name is looked for on PATH. */
void follow_command(Inspection *self, Pointer pointer, const char *word);
/* shell_words.c: the files that a pattern with braces and wildcards matches. */
Strings shell_matches(const char *pattern);
/* shell_words.c: the length of the variable's name that a text starts with. */
size_t name_length(const char *text);

void follow_agents_commands(Inspection *self); /* commands.c */
bool read_commands(const char *watch, Strings *commands);
void follow_repository(Inspection *self); /* stores.c */
void follow_alternates(Inspection *self, Pointer outer, const char *objects);
TextReader read_git_programs;
/* trees.c: hides the secrets near the top of a directory that is shown, and follows the links there. */
void read_tree(Inspection *self, Pointer pointer, const char *real);

/* toolchains.c. What these show is put down to `self->holder`. */
bool dir_has(const char *dir, const char *name);
bool is_too_wide(const Inspection *self, const char *dir);
bool is_installation(const char *dir);
bool show_known(Inspection *self, const char *real);
void show_installation(Inspection *self, const char *dir);
void follow_program(Inspection *self, const char *path, int depth);
void follow_entry(Inspection *self, const char *variable, const char *entry);

/* code_filter.c. The caller frees. */
char *code_without_secrets(const Policy *policy, const char *code);

/* cached.c */
typedef Strings Scanner(Inspection *self, Strings *witnesses);
/*
 * The lines that `scanner` gives. They are kept for an hour, or until `key` or a file that it has put in `witnesses`
 * changes.
 */
Strings cached_scan(Inspection *self, const char *name, const char *key, Scanner *scanner);
