/*
 * From Linux 5.12 on, our own code makes the jail's mounts. bubblewrap reads the whole mount table again for each bind,
 * which would be most of a launch. So the view is put together in a mount namespace of ours first, and bubblewrap only
 * binds it whole and adds /proc.
 */
#pragma once

#include "backend/backend.h"

/* Where the view is put together. The caller frees. */
char *stage_dir(const JailShape *shape);
/* Whether that is done for this operation. */
bool op_is_staged(const JailShape *shape, const Op *op);

/* In the child that becomes the back end. Dies on failure. */
void stage_view(const JailShape *shape);

/* The host's path that an operation binds, or NULL if it is no bind. The caller frees. */
char *op_bind_source(const JailShape *shape, const Op *op);
