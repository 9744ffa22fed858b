/* Reading and changing a state file that several launches share. */
#pragma once

#include "base/text.h"

/* False if there is none. A file that exists but cannot be read is fatal. */
bool stored_read(const char *path, Buf *bytes);

/* Writes the new content, given the old, which is NULL if there is no file. It may be called twice. */
typedef void StoredChange(const Buf *old, Buf *new, const void *context);

/* Changes the file under a lock, so that no other launch's change is lost. Writes only if something changed. */
bool stored_update(const char *path, StoredChange *change, const void *context);
