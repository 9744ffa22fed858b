#include "state/run_changes.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"
#include "state/places.h"

enum { FILE_MAX = 1024 * 1024 * 1024 };

static char *file_of(const char *run_id)
{
    AUTO_FREE char *dir = run_state_dir(run_id);
    return path_join(dir, RUN_CHANGES_NAME);
}

bool run_changes_save(const char *run_id, const RunChanges *changes)
{
    AUTO_FREE char *path = file_of(run_id);
    AUTO_BUF Buf bytes = {0};
    put_u32(&bytes, changes->is_draft);
    put_strings(&bytes, &changes->listed);
    put_strings(&bytes, &changes->changed);
    put_strings(&bytes, &changes->deleted);
    put_bytes(&bytes, changes->reflog.size ? changes->reflog.data : "", changes->reflog.size);
    return replace_file(AT_FDCWD, path, bytes.data, bytes.size, S_IRUSR | S_IWUSR);
}

bool run_changes_load(const char *run_id, RunChanges *changes)
{
    AUTO_FREE char *path = file_of(run_id);
    AUTO_BUF Buf bytes = {0};
    if (!read_file(AT_FDCWD, path, FILE_MAX, &bytes))
        return false;
    Reader in = reader_of(bytes.data, bytes.size);
    RunChanges read = {.is_draft = get_u32(&in)};
    read.listed = get_strings(&in);
    read.changed = get_strings(&in);
    read.deleted = get_strings(&in);
    const Reader reflog = get_bytes(&in);
    if (!reader_done(&in))
        return false;
    buf_add(&read.reflog, reflog.next, reflog.left);
    *changes = read;
    return true;
}
