/* What the parts of this helper share. It ends soon, or becomes git, so little is freed. */
#pragma once

#include "base/text.h"

/* A command line of git's. */
typedef struct {
    Strings options;     /* git's own, before the command */
    const char *command; /* "" if there is none */
    Strings arguments;
    const char *dir; /* where -C leads */
} Call;

/* arguments.c */
Call call_parse(char *const *words);
/* The index of the first argument that is "--", or else the number of arguments. */
size_t end_of_options(const Call *call);
/* The letters and long names of the options that take the next word as their value. */
typedef struct {
    const char *letters, *names;
} Valued;
bool has_option(const Call *call, Valued valued, char letter, const char *name);
/* Whether the last argument is an option that would take a word of ours for its value. */
bool lacks_value(const Call *call, Valued valued);
/* The arguments that are neither options nor their values. */
Strings operands(const Call *call, Valued valued);

/* git.c: the real git. */
const char *real_git(void);
_Noreturn void become_git(const Call *call);
/* Runs `call`'s options and then `words`. `input` and `out` may be NULL. Its messages are dropped. */
bool ask_git(const Call *call, const Strings *words, const Buf *input, Buf *out);
/* The same, but `out` gets its messages too, in English. */
bool hear_git(const Call *call, const Strings *words, Buf *out);
/* The line that it prints, or NULL if it fails. */
char *git_line(const Call *call, const Strings *words);
/* Sets a key for every git that is started from here on. The caller's own -c still wins. */
void configure(const char *key, const char *value);
void use_our_settings(void);

/* masks.c. The paths are absolute, and are where the masks are now. */
Strings masks_beneath(const char *dir);
bool is_masked(const char *path);
/* The same for all that is mounted read-only, less what is in a git directory. Git cannot remove those. */
Strings read_only_beneath(const char *dir);
bool is_read_only(const char *path);

/* tracked.c: has git take those entries of the index for unchanged. */
void mark_unchanged(const Call *call, const char *top, const Strings *paths);
/* The same by a stronger flag, in a copy of the index, for a command that only reads it. */
void assume_unchanged(const Call *call, const Strings *paths);
/* The name of one whose real file has changed since git last saw it, or NULL. */
const char *edited_mask(const Call *call, const char *top, const Strings *paths);
int list_changes(const char *version);

/*
 * checkouts.c: dies if the command would come to harm at one of those tracked masks. True if git should see that they
 * differ, and so make that decision itself.
 */
bool check_checkout(const Call *call, const char *top, const Strings *paths);

/* hide.c: changes the call and git's settings so that git leaves the masks alone. */
void hide_masks(Call *call);

/* signing.c: if the command may sign, this returns only in a child, and the parent prints why signing failed. */
void show_signing_errors(const Call *call);

/* transport.c: has git start git-transport for https remotes. */
void use_our_transport(const Call *call);

/* filter.c */
int clean_filter(const char *name);

/* worktrees.c: for `git worktree prune`, and before `git worktree remove` and `git branch`. */
void refuse_unseen_worktree(const Call *call);
void refuse_unseen_branch(const Call *call);
int prune_worktrees(const Call *call);
