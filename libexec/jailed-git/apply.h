/*
 * The apply job brings a draft's objects, references, stashes and staged changes into the real repositories. It can be
 * run again after any interruption. Its arguments are the draft's short id and the git directories. For the Nth, WORK/N
 * holds:
 *
 *   objects   the draft's objects
 *   base      a view of the references when the draft began, unless that was not recorded
 *   draft     a view of the references and the index in the draft
 *   own       the part of that view which the draft holds itself
 *
 * Its input is "quiet" or "conflict", and a path, for each change. Its answers are pairs:
 *
 *   done TEXT       what was done
 *   conflict TEXT   what was not, and what the user can type
 *   held PATH       a file of commits that are not checked out; WORK/committed has its committed version
 */
#pragma once

#include "jailed_git.h"

/* A value of `checked_out` that is no directory. */
#define BEING_REBASED "rebase"

typedef struct {
    const char *id;     /* the draft's short one */
    const Map *changed; /* "quiet" or "conflict" for each changed path, which starts with a slash */
    const char *name;   /* the git directory, relative to the project */
    Git git;
    Git drafted; /* with only the draft's own objects */
    const char *base_view, *draft_view, *own_view;
    Map base, draft, real; /* each reference's object */
    Map checked_out;       /* each branch's git directory */
} Repo;

/* "outside" means that the draft only saw a value that the project had for a while. */
typedef enum { REF_NOTHING, REF_OUTSIDE, REF_SET, REF_MERGE, REF_ASIDE, REF_BROKEN } RefVerdict;

/* apply.c */
void tell(const Repo *repo, const char *kind, const char *pattern, ...) PRINTF(3, 4);
/* The draft chose these names, and the user will paste our advice into a shell. */
const char *quoted(const char *name);
const char *short_name(const char *ref);
/* What `changed` has for a file in the git directory; `name` starts with a slash. */
const char *change_to(const Repo *repo, const char *name);
bool has_file(const char *dir, const char *name);
/* The objects that `git cat-file --batch-check` did not find, in order. */
Strings missing_objects(const Buf *answers);

/* refs.c */
void read_refs(Repo *repo);
RefVerdict judge(const Repo *repo, const char *ref);
/* Dies if the reference has changed since we read it. */
void must_set_ref(Repo *repo, const char *ref, const char *object);
const char *reflog_message(const Repo *repo);
/* Gives the object a branch or tag of its own, and returns its short name. */
const char *make_side_ref(Repo *repo, const char *ref, const char *object);
/* The same, and tells the user why and how to merge it. */
void put_aside(Repo *repo, const char *ref, const char *object, const char *reason);
void bring_ref(Repo *repo, const char *ref, RefVerdict verdict);
/* The three steps for what is not checked out. */
void bring_other_refs(Repo *repo);
void bring_stashes(const Repo *repo);
void delete_refs(const Repo *repo);

/* stale.c: adds a commit to each of the draft's branches that undoes newer commits of the user's by mistake. */
void mend_stale_commits(Repo *repo);

/* checkout.c */
/* Fills `checked_out`, and returns the git directory of each work tree. */
Strings find_checkouts(Repo *repo);
/* Brings the branch, HEAD and index of one work tree. */
void bring_checkout(Repo *repo, const char *dir);
