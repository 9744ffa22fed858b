/* A draft is a copy-on-write project. These functions store it, compare it with the real project, and apply it. */
#pragma once

#include <sys/stat.h>

#include "policy/policy.h"

/* A path as it was when it was copied or last applied. */
typedef struct {
    const char *path;
    uint64_t real, drafted; /* stamps */
} Known;

typedef struct {
    const char *id, *dir, *project;
    const char *tree; /* an overlay's upper layer, or the whole copy */
    bool is_copy;
    bool knows_all; /* every real file that it changes was noted when its last run ended */
    uint64_t began; /* in nanoseconds since 1970 */
    Strings runs;
    LIST(Known) known; /* sorted */
} Draft;

/* Where the user's drafts are kept, and the project whose drafts are meant. */
typedef struct {
    const char *dir, *project;
} DraftStore;

/* place.c. It lives as long as the process. */
DraftStore draft_store(const Policy *policy);

/* store.c. The functions that cannot return an error die on failure. */
/* Creates an empty draft, and gives the descriptor that locks it. No other command can find it until it is saved. */
Draft draft_new(DraftStore store, const char *run_id, int *lock);
bool draft_save(Draft *draft); /* false with errno */
/* Finds the draft that the run named by `word` used or, if `word` is NULL, the project's latest draft. */
Draft draft_find(DraftStore store, const char *word);
bool draft_exists(DraftStore store, const char *word);
/* The one in that directory. False if it is gone or damaged. */
bool draft_load(const char *dir, Draft *draft);
/* Gives the descriptor that holds the lock. */
int draft_lock(const Draft *draft);
void draft_remove(const Draft *draft);
/* A stamp changes whenever the file does. A directory's stamp is only its mode. The stamp 0 matches no file. */
enum { STAMP_MODE_BITS = 16 };
uint64_t stamp_of(const struct stat *info);
void draft_sort(Draft *draft);
Known *draft_known(const Draft *draft, const char *path);

/* copy.c: fills the tree and `known`. `why` is the reason that there is no overlay. */
bool draft_copy(Draft *draft, int real, const char *why, Error *error);

/* changes.c */
typedef struct {
    const char *path;          /* relative */
    struct stat real, drafted; /* st_mode is 0 where there is nothing */
    bool conflicts;            /* the real one has changed too */
    bool is_in_the_way;        /* the draft replaces a directory above it with a file */
} Change;
typedef LIST(Change) Changes;

/* Lists the changes, parents first. `real` is the open project. A failure also sets errno. */
bool draft_changes(const Draft *draft, int real, Changes *changes, Error *error);
/* Notes the real files behind these changes, so that any later change to them is seen, whatever their times. */
void draft_remember(Draft *draft, const Changes *changes);
/* Compares two files or symlinks. Returns false if either cannot be read. */
bool same_content(int dir_a, const char *a, int dir_b, const char *b);
/* The name under which apply writes a file before it is whole. */
#define UNFINISHED_NAME ".agent-sandbox-unfinished"

/* apply.c: can safely be run again after an interruption. Counts the conflicts. A failure also sets errno. */
bool draft_apply(Draft *draft, int real, const Changes *changes, size_t *conflicts, Error *error);

/* leave.c: after a run, says how to review the draft in `dir`, or removes it if nothing has changed. */
void draft_leave(const char *dir, int real);
