/* Where a work tree keeps its git data, found without running git. */
#pragma once

#include "base/text.h"

#define SYSTEM_GIT_CONFIG "/etc/gitconfig"

typedef struct {
    const char *top;        /* the work tree; NULL if there is no repository */
    const char *git_dir;    /* its own HEAD and index */
    const char *common_dir; /* objects, refs, configuration and hooks */
    size_t hash_size;
} Repository;

/*
 * The repository whose `.git` is in `top`. The jail can write a `.git` file, and could point it at any directory to
 * have that shown. So its target counts only if it points back to this work tree, or lies within `trusted`.
 */
Repository repository_at(const char *top, const char *trusted);

/* `dir` if it has a `.git`, else the nearest directory above it with one that the user owns, or NULL. Opens no file. */
char *work_tree_around(const char *dir);
/* The repository there. */
Repository repository_around(const char *dir);

/* Where COMMON/worktrees/NAME says that its work tree is, or NULL. That path is not looked up. The caller frees. */
char *worktree_place(const char *git_dir);

typedef enum { UNTRACKED, TRACKED, TRACKING_UNKNOWN } Tracking;

/* Reads only the start of a large index, where the names that begin with a dot are. */
Tracking repository_tracks(const Repository *repository, const char *path);

/* The values of a key, such as "core/hookspath", in a configuration text. The key may be a pattern. */
Strings git_config_values(const char *text, const char *key);
