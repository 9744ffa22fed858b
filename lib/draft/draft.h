/* A draft is a copy-on-write project. These functions store it, compare it with the real project, and apply it. */
#pragma once

#include <sys/stat.h>

#include "policy/policy.h"
#include "state/run_changes.h"

/* A path as it was when it was copied or last applied. */
typedef struct {
    const char *path;
    uint64_t real, drafted; /* stamps */
} Known;

/* The system clock against one that cannot be set. If two marks differ, the clock was set in between. */
typedef struct {
    uint64_t boot;   /* a hash of the boot id; 0 if it is not known */
    uint64_t offset; /* in nanoseconds */
} ClockMark;

typedef struct {
    const char *id, *dir, *project;
    const char *tree; /* an overlay's upper layer, or the whole copy */
    bool is_copy;
    bool knows_all;        /* every real file that it changes was noted when its last run ended */
    bool is_damaged;       /* only `id`, `dir` and `tree` are set */
    bool is_being_applied; /* so a change that is missed now would be lost */
    uint64_t began;        /* when the runs began whose changes have not been noted, in nanoseconds since 1970 */
    ClockMark clock;       /* at that time */
    uint64_t identity;     /* of the project's directory, which a rename keeps; 0 if it is not known */
    uint64_t turn;         /* higher for a draft that was used later */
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
/* The one in that directory. False if it is gone or damaged. */
bool draft_load(const char *dir, Draft *draft);
/* The same, without its `known`. */
bool draft_load_head(const char *dir, Draft *draft);
typedef LIST(Draft) Drafts;
/* All that are in `dir`, damaged ones too, without their `known`. draft_load_known reads that. */
Drafts drafts_in(const char *dir);
bool draft_load_known(Draft *draft);
/* Makes it the most recently used, from its next save on. */
void draft_take_turn(Draft *draft);
uint64_t project_identity(const char *project);
/* Whether a run is using it. */
bool draft_is_in_use(const Draft *draft);
/* Gives the descriptor that holds the lock. */
int draft_lock(const Draft *draft);
void draft_remove(const Draft *draft);
/* A stamp changes whenever the file does. A directory's stamp is only its mode. The stamp 0 matches no file. */
enum { STAMP_MODE_BITS = 16 };
uint64_t stamp_of(const struct stat *info);
void draft_sort(Draft *draft);
Known *draft_known(const Draft *draft, const char *path);

/* find.c */
/*
 * Finds the draft of the run that `word` names or, if `word` is NULL, the one that the project used last. If the
 * project has been renamed, the draft gets the new name. draft_choose also gives a damaged draft, and does not read
 * `known`.
 */
Draft draft_choose(DraftStore store, const char *word);
Draft draft_find(DraftStore store, const char *word);
bool draft_exists(DraftStore store, const char *word);

/* discard.c */
enum { DISCARDED_DAYS = 7 };
#define DISCARDED_DIR ".discarded"
/* Where the store's discarded drafts are. It lives as long as the process. */
DraftStore discarded_store(DraftStore store);
void draft_discard(DraftStore store, const Draft *draft);
void draft_restore(DraftStore store, const Draft *discarded);
/* Removes those that were discarded over DISCARDED_DAYS ago, and counts them. */
size_t discarded_expire(DraftStore store);

/* clock.c */
/* Sets `began` and `clock`. */
void draft_mark_time(Draft *draft);
/* Whether the clock has not been set, nor the node restarted, since then. Only then do file times mean anything. */
bool clock_was_steady(const Draft *draft);

/* copy.c: fills the tree and `known`. `why` is the reason that there is no overlay. */
bool draft_copy(Draft *draft, int real, const char *why, Error *error);

/* changes.c */
typedef struct {
    const char *path;          /* relative */
    struct stat real, drafted; /* st_mode is 0 where there is nothing */
    bool conflicts;            /* the real one has changed too */
    bool is_in_the_way;        /* the draft replaces a directory above it with a file */
    const char *merged;        /* a file with both sides' changes, to be written in place of the draft's; or NULL */
} Change;
typedef LIST(Change) Changes;

/* Lists the changes, parents first. `real` is the open project. A failure also sets errno. */
bool draft_changes(const Draft *draft, int real, Changes *changes, Error *error);
/* Notes the real files behind these changes, so that any later change to them is seen, whatever their times. */
void draft_remember(Draft *draft, const Changes *changes);
/* Whether an overlay's directory hides the real one. */
bool is_opaque(int dir);
/* Compares two files or symlinks. Returns false if either cannot be read. */
bool same_content(int dir_a, const char *a, int dir_b, const char *b);
/* The name under which apply writes a file before it is whole. */
#define UNFINISHED_NAME ".agent-sandbox-unfinished"

/* bases.c: the versions that the draft's files were made from, for three-way merges. */
enum { MERGED_SIZE_MAX = 8 * 1024 * 1024 };
/* Keeps the real version of each file that only the draft has changed. One that cannot be kept is left out. */
void draft_keep_bases(const Draft *draft, int real, const Changes *changes);
/* After a change has been applied, the draft's version is the base of any later one. */
void draft_renew_base(const Draft *draft, int tree, const Change *change);
/* Where that base is, if it was kept. The caller frees. */
char *draft_base(const Draft *draft, const char *path);

/* apply.c: can safely be run again after an interruption. Counts the conflicts. A failure also sets errno. */
bool draft_apply(Draft *draft, int real, const Changes *changes, size_t *conflicts, Error *error);

/* leave.c: after a run, says how to review the draft in `dir`, or removes it if nothing has changed and no job is left.
 * `site` is the run's, encoded; it may be empty. */
void draft_leave(const char *dir, int real, const Buf *site, RunChanges *summary);
/* Lists the changed and deleted files, without git's own. */
void draft_sum_up(const Changes *changes, RunChanges *summary);
