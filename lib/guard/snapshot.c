#include "guard/snapshot.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"

enum { FORMAT = SAMPLE_FORMAT, SNAPSHOT_MAX = 1024 * 1024 * 1024 };

/* The samples are followed by any number of additions, each of which starts with one of these. */
enum { ADDED_EDIT, ADDED_EXPOSED, ADDED_ALIBI };

typedef LIST(Alibi) Alibis;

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

static void put_added_edit(Buf *out, const Edit *edit)
{
    put_u32(out, ADDED_EDIT);
    put_edit(out, edit);
}

static void put_exposed(Buf *out, const char *path)
{
    put_u32(out, ADDED_EXPOSED);
    put_text(out, path);
}

static bool is_same_edit(const Edit *a, const Edit *b)
{
    return equal(a->to.what.path, b->to.what.path) && samples_same(&a->from, &b->from) && samples_same(&a->to, &b->to);
}

/* `waiting` has the alibis that are not complete yet. */
static void add_alibi(Snapshot *snapshot, Alibis *waiting, const Alibi *alibi)
{
    AUTO_STRINGS Strings runs = {0};
    PUSH(waiting, *alibi);
    FOR_EACH (other, waiting)
        if (is_same_edit(&other->edit, &alibi->edit))
            strings_add_once(&runs, other->run_id);
    if (runs.count < alibi->runs)
        return;
    PUSH(&snapshot->edits, alibi->edit);
    size_t kept = 0;
    FOR_EACH (other, waiting)
        if (!is_same_edit(&other->edit, &alibi->edit))
            waiting->items[kept++] = *other;
    waiting->count = kept;
}

static void get_additions(Reader *in, Snapshot *snapshot)
{
    Alibis waiting = {0};
    while (in->left && !in->failed) {
        const uint32_t kind = get_u32(in);
        const char *text = kind == ADDED_EDIT ? NULL : get_text(in);
        Alibi alibi = {.run_id = text, .runs = kind == ADDED_ALIBI ? get_u32(in) : 0};
        if (kind == ADDED_EXPOSED && !in->failed)
            strings_add(&snapshot->exposed, text);
        else if (kind == ADDED_EDIT && get_edit(in, &alibi.edit))
            PUSH(&snapshot->edits, alibi.edit);
        else if (kind == ADDED_ALIBI && get_edit(in, &alibi.edit))
            add_alibi(snapshot, &waiting, &alibi);
    }
    free(waiting.items);
}

void snapshot_encode(const Snapshot *snapshot, Buf *out)
{
    put_u32(out, FORMAT);
    put_text(out, snapshot->run_id);
    put_text(out, snapshot->project);
    put_file_id(out, snapshot->project_id);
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
        put_added_edit(out, edit);
    FOR_EACH (path, &snapshot->exposed)
        put_exposed(out, *path);
}

bool snapshot_decode(Reader in, Snapshot *snapshot)
{
    const uint32_t version = get_u32(&in);
    if (version < 1 || version > FORMAT)
        return false;
    snapshot->run_id = get_text(&in);
    snapshot->project = get_text(&in);
    snapshot->project_id = version > 1 ? get_file_id(&in) : (FileId){0};
    snapshot->began = get_u64(&in);
    snapshot->reflog_size = get_u64(&in);
    snapshot->index_changed = get_u64(&in);
    snapshot->known_dirs = get_strings(&in);
    snapshot->listed_dirs = get_u64(&in);
    snapshot->unguarded = get_strings(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&snapshot->samples, get_sample(&in, version));
    const bool is_whole = !in.failed && snapshot->listed_dirs <= snapshot->known_dirs.count;
    get_additions(&in, snapshot);
    return is_whole;
}

bool snapshot_load(const char *file, Snapshot *snapshot)
{
    AUTO_BUF Buf bytes = {0};
    return read_file(AT_FDCWD, file, SNAPSHOT_MAX, &bytes) &&
           snapshot_decode(reader_of(bytes.data, bytes.size), snapshot);
}

static bool append(const char *file, const Buf *bytes)
{
    AUTO_CLOSE const int fd = open(file, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 && write_all(fd, bytes->data, bytes->size);
}

bool snapshot_add_edit(const char *file, const Edit *edit)
{
    AUTO_BUF Buf bytes = {0};
    put_added_edit(&bytes, edit);
    return append(file, &bytes);
}

bool snapshot_add_alibi(const char *file, const Alibi *alibi)
{
    AUTO_BUF Buf bytes = {0};
    put_u32(&bytes, ADDED_ALIBI);
    put_text(&bytes, alibi->run_id);
    put_u32(&bytes, alibi->runs);
    put_edit(&bytes, &alibi->edit);
    return append(file, &bytes);
}

bool snapshot_add_exposed(const char *file, Buf *encoded, const char *path)
{
    AUTO_BUF Buf bytes = {0};
    put_exposed(&bytes, path);
    put_exposed(encoded, path);
    return append(file, &bytes);
}

bool snapshot_can_change(const Snapshot *snapshot, const char *path)
{
    FOR_EACH (sample, &snapshot->samples)
        if (path_within(path, sample->what.path) && sample->what.kind != GUARDED_GIT_DIRECTORY &&
            (!sample->is_shielded || within_any(sample->what.path, &snapshot->exposed)))
            return true;
    return false;
}

Strings snapshot_files(const char *dir)
{
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names)
        if (**name != '.')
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
