/*
 * From Linux 5.12 on, we make the jail's mounts ourselves. bubblewrap rereads the whole mount table for each bind,
 * which would take most of the launch time. So the view is first assembled in our own mount namespace, and bubblewrap
 * only binds the result and adds /proc.
 */
#pragma once

#include "backend/backend.h"

/* Where the view is put together. The caller frees. */
char *stage_dir(const JailShape *shape);
/* Whether stage_view performs this operation, rather than bubblewrap. */
bool op_is_staged(const JailShape *shape, const Op *op);

/* Assembles the view. Runs in the child that becomes the back end. Dies on failure. */
void stage_view(const JailShape *shape);

/*
 * The jail's root becomes read-only, and a live grant must make its mount point there. The launcher calls the first
 * before it starts the back end, and the second before stage_into_jail. The second gives false with errno.
 */
void stage_expect_root(void);
bool stage_keep_root(void);

typedef struct {
    int mounts, root; /* its mount namespace and root directory */
    const Op *above;  /* the mount in which the new tree will lie, or NULL for the root */
    bool is_stale;    /* what is mounted at the new tree's path has been replaced outside */
} RunningJail;

/*
 * Assembles `ops`, which lie beneath the first of them, and attaches the result to the jail. The `kept` mounts are
 * copied from the jail instead. Runs in a child of the launcher, as it changes namespaces. Dies on failure.
 */
void stage_into_jail(const JailShape *shape, const RunningJail *jail, const Ops *ops, const Ops *kept);

/* False for files and symlinks. */
bool op_is_mount(const Op *op);

/* The host path that an operation binds, or NULL if it is not a bind mount. The caller frees. */
char *op_bind_source(const JailShape *shape, const Op *op);
