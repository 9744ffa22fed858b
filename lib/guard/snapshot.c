#include "guard/snapshot.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"

enum { FORMAT = SAMPLE_FORMAT, SNAPSHOT_MAX = 1024 * 1024 * 1024 };

void put_edit(Buf *out, const Edit *edit)
{
    put_sample(out, &edit->from);
    put_sample(out, &edit->to);
}

bool get_edit(Reader *in, Edit *edit)
{
    edit->from = get_sample(in, FORMAT);
    edit->to = get_sample(in, FORMAT);
    return !in->failed;
}

void snapshot_encode(const Snapshot *snapshot, Buf *out)
{
    put_u32(out, FORMAT);
    put_text(out, snapshot->run_id);
    put_text(out, snapshot->project);
    put_file_id(out, snapshot->project_id);
    put_u32(out, snapshot->can_nest);
    put_u64(out, snapshot->began);
    put_u64(out, snapshot->reflog_size);
    put_u64(out, snapshot->index_changed);
    put_strings(out, &snapshot->known_dirs);
    put_u64(out, snapshot->listed_dirs);
    put_strings(out, &snapshot->unguarded);
    put_u32(out, (uint32_t)snapshot->samples.count);
    FOR_EACH (sample, &snapshot->samples)
        put_sample(out, sample);
    FOR_EACH (edit, &snapshot->edits)
        put_edit(out, edit);
}

bool snapshot_decode(Reader in, Snapshot *snapshot)
{
    const uint32_t version = get_u32(&in);
    if (version < 1 || version > FORMAT)
        return false;
    snapshot->run_id = get_text(&in);
    snapshot->project = get_text(&in);
    snapshot->project_id = version > 1 ? get_file_id(&in) : (FileId){0};
    snapshot->can_nest = version > 1 && get_u32(&in);
    snapshot->began = get_u64(&in);
    snapshot->reflog_size = get_u64(&in);
    snapshot->index_changed = get_u64(&in);
    snapshot->known_dirs = get_strings(&in);
    snapshot->listed_dirs = get_u64(&in);
    snapshot->unguarded = get_strings(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&snapshot->samples, get_sample(&in, version));
    const bool is_whole = !in.failed && snapshot->listed_dirs <= snapshot->known_dirs.count;
    for (Edit edit; in.left && get_edit(&in, &edit);)
        PUSH(&snapshot->edits, edit);
    return is_whole;
}

bool snapshot_load(const char *file, Snapshot *snapshot)
{
    AUTO_BUF Buf bytes = {0};
    return read_file(AT_FDCWD, file, SNAPSHOT_MAX, &bytes) &&
           snapshot_decode(reader_of(bytes.data, bytes.size), snapshot);
}

bool snapshot_append(const char *file, const Edit *edit)
{
    AUTO_BUF Buf bytes = {0};
    put_edit(&bytes, edit);
    AUTO_CLOSE const int fd = open(file, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 && write_all(fd, bytes.data, bytes.size);
}

Strings snapshot_files(const char *dir)
{
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names)
        strings_take(&paths, path_join(dir, *name));
    return paths;
}

bool is_not_scanned(const char *name)
{
    static const char *const installed[] = {".git",  "node_modules", "site-packages", "__pycache__",
                                            ".venv", ".tox",         "conda-meta"};
    for (size_t i = 0; i < COUNT(installed); i++)
        if (equal(name, installed[i]))
            return true;
    return false;
}
