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

/* The host path that an operation binds, or NULL if it is not a bind mount. The caller frees. */
char *op_bind_source(const JailShape *shape, const Op *op);
