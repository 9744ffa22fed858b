/* What the parts of this helper share. It ends after one job, so little is freed. An absent name or object is "". */
#pragma once

#include "base/files.h"
#include "base/path.h"

/* main.c */
extern const char *project; /* where the helper started */
extern const char *work;    /* holds the job's input and results */
/* Answers are NUL-terminated words on standard output. */
void answer(const char *word);
/* The NUL-terminated words on standard input. */
Strings read_input(void);
/* Both die on failure. */
void write_file(const char *path, const Buf *bytes);
void make_directory(const char *path);

/* The jobs. Each gets its arguments. */
void apply_job(const Strings *arguments);
void merge_job(const Strings *arguments);
void ignored_job(const Strings *arguments);
void history_job(const Strings *arguments);

/* map.c: texts by name. All zero is empty. */
typedef struct {
    void *root;
    Strings names; /* in the order of arrival */
} Map;
const char *map_get(const Map *map, const char *name);
void map_set(Map *map, const char *name, const char *text);

/* git.c. Each member that is NULL is left to git. */
typedef struct {
    const char *dir, *work_tree, *objects, *index, *shallow;
    const char *cwd;
    const Buf *input;
} Git;

void git_prepare(void);
/* Gives the exit status. `out` may be NULL. */
int git_status(Git git, const Strings *words, Buf *out);
bool git_works(Git git, const Strings *words);
/* What it prints, without the last newline; "" if it fails. */
const char *git_text(Git git, const Strings *words);
/* These two die with git's message if it fails. The second passes descriptors. */
Buf git_must(Git git, const Strings *words);
void git_must_stream(Git git, const Strings *words, int input, int output);
Git with_input(Git git, const Buf *input);
/* From now on git runs none of that repository's filters. */
void disable_filters(Git git);

/* views.c. A view is a directory that has only a repository's references at some time. */
/* Adds what git needs to read it. `common` is the real git directory. */
void open_view(const char *view, const char *common);
/* Git in a view or a git directory, with the real objects. */
Git in_view(Git repository, const char *view);
/* The work tree of a git directory, or of a linked worktree's directory in it. NULL unless it is in the project. */
const char *work_tree_of(const char *dir);
/* The first line of a file; "" if it cannot be read. */
const char *first_line(const char *dir, const char *name);
/* The paths that match a pattern in `dir`, whose own name is no pattern. */
Strings paths_matching(const char *dir, const char *pattern);

/* trees.c: three-way merges of trees and of the index. They never touch the work tree, in which secrets are masked. */
/* One record of a raw diff. Each side is a mode, a space and an object. */
typedef struct {
    const char *before, *after, *path;
    char kind;
} Difference;
typedef LIST(Difference) Differences;

Differences differences(Git git, const Strings *words);
/* Something that git takes for the commit's tree. An unborn branch has the empty one. */
const char *tree_of(Git git, const char *commit);
/* Every commit descends from "", which stands for an unborn branch. */
bool is_ancestor(Git git, const char *old, const char *new);
/* Whether the repository has every object that this one needs. */
bool is_whole(Git git, const char *object);
/* Adds a line for `git update-index -z --index-info`. */
void add_index_entry(Buf *entries, const char *mode_and_object, const char *path);
/*
 * Makes the changes from `base` to `theirs` in the index, all at once. Where the index has a change of its own that
 * does not merge, that is kept, and the path is returned. A second call changes nothing.
 */
Strings merge_into_index(Git git, const char *base, const char *theirs);
/* Git with a scratch index that has that commit's files. */
Git with_scratch_index(Git git, const char *commit);
/* A new merge commit, or "" if a person has to decide anything. */
const char *merge_commits(Git git, const char *ours, const char *theirs, const char *message);
