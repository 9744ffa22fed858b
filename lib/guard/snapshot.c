#include "guard/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/wire.h"

enum { FORMAT = 1, CONTENT_MAX = 32 * 1024 * 1024, FILES_MAX = 2000 };

uint64_t change_time(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    struct stat info;
    return lstat(path, &info) < 0 ? 0 : nanoseconds(info.st_ctim);
}

Sample sample_take(const char *path, bool with_content)
{
    Sample sample = {.what.path = xstrdup(path)};
    buf_text(&sample.content, "");
    struct stat info;
    AUTO_CLOSE const int handle = exists(path) ? open_no_links(AT_FDCWD, path, O_PATH, 0) : -1;
    if (handle < 0 || fstat(handle, &info) < 0)
        return sample;
    sample.mode = info.st_mode & ACCESSPERMS;
    sample.changed = nanoseconds(info.st_ctim);
    sample.found = S_ISREG(info.st_mode)   ? FOUND_FILE
                   : S_ISLNK(info.st_mode) ? FOUND_LINK
                   : S_ISDIR(info.st_mode) ? FOUND_DIRECTORY
                                           : FOUND_OTHER;
    AUTO_FREE char *target = sample.found == FOUND_LINK ? read_link(handle, "") : NULL;
    AUTO_FREE char *by_handle = fd_link(handle);
    buf_text(&sample.content, target ? target : "");
    sample.whole = target || (sample.found == FOUND_FILE && with_content && info.st_size <= CONTENT_MAX &&
                              read_file(AT_FDCWD, by_handle, CONTENT_MAX, &sample.content));
    return sample;
}

bool samples_equal(const Sample *a, const Sample *b)
{
    if (a->found != b->found || a->found == FOUND_NOTHING || a->found == FOUND_DIRECTORY)
        return a->found == b->found;
    if (!a->whole || !b->whole)
        return a->changed == b->changed;
    return (a->mode & S_IXUSR) >= (b->mode & S_IXUSR) && a->content.size == b->content.size &&
           memcmp(a->content.data, b->content.data, a->content.size) == 0;
}

static bool list_beneath(const char *dir, Strings *paths, size_t *budget)
{
    AUTO_CLOSEDIR DIR *stream = open_dir_stream(open_no_links(AT_FDCWD, dir, O_RDONLY | O_DIRECTORY, 0));
    bool whole = stream != NULL;
    for (const struct dirent *entry; stream && (entry = next_entry(stream));) {
        AUTO_FREE char *path = path_join(dir, entry->d_name);
        struct stat info;
        if (!*budget)
            return false;
        --*budget;
        if (fstatat(dirfd(stream), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(info.st_mode))
            whole &= list_beneath(path, paths, budget);
        else if (!ends_with(path, ".sample"))
            strings_add(paths, path);
    }
    return whole;
}

bool files_beneath(const char *dir, Strings *paths)
{
    size_t budget = FILES_MAX;
    return list_beneath(dir, paths, &budget);
}

/* No program reads its settings from a directory, and a virtual environment is often called .env. */
bool covers_contents(GuardKind kind)
{
    return kind != GUARDED_GIT_DIRECTORY && !guard_kind_has_keys(kind);
}

const Sample *snapshot_find(const Snapshot *snapshot, const char *path)
{
    FOR_EACH (sample, &snapshot->samples)
        if (equal(sample->what.path, path))
            return sample;
    return NULL;
}

void snapshot_encode(const Snapshot *snapshot, Buf *out)
{
    put_u32(out, FORMAT);
    put_text(out, snapshot->run_id);
    put_text(out, snapshot->project);
    put_u64(out, snapshot->began);
    put_u64(out, snapshot->reflog_size);
    put_u64(out, snapshot->index_changed);
    put_strings(out, &snapshot->known_dirs);
    put_u64(out, snapshot->listed_dirs);
    put_strings(out, &snapshot->unguarded);
    put_u32(out, (uint32_t)snapshot->samples.count);
    FOR_EACH (sample, &snapshot->samples) {
        AUTO_FREE char *kind = guard_kind_text(sample->what.kind, sample->what.keys);
        put_text(out, sample->what.path);
        put_text(out, kind);
        put_u32(out, sample->found);
        put_u32(out, sample->mode);
        put_u64(out, sample->changed);
        put_u32(out, sample->whole);
        put_bytes(out, sample->content.data, sample->content.size);
    }
}

static Sample get_sample(Reader *in)
{
    Sample sample = {.what.path = get_text(in)};
    AUTO_FREE char *kind = get_text(in);
    in->failed |= !guard_kind_parse(kind, strlen(kind), &sample.what.kind, &sample.what.keys);
    const uint32_t found = get_u32(in);
    sample.found = found <= FOUND_OTHER ? (Found)found : FOUND_OTHER;
    sample.mode = get_u32(in);
    sample.changed = get_u64(in);
    sample.whole = get_u32(in);
    const Reader content = get_bytes(in);
    buf_add(&sample.content, content.next, content.left);
    return sample;
}

bool snapshot_decode(Reader in, Snapshot *snapshot)
{
    if (get_u32(&in) != FORMAT)
        return false;
    snapshot->run_id = get_text(&in);
    snapshot->project = get_text(&in);
    snapshot->began = get_u64(&in);
    snapshot->reflog_size = get_u64(&in);
    snapshot->index_changed = get_u64(&in);
    snapshot->known_dirs = get_strings(&in);
    snapshot->listed_dirs = get_u64(&in);
    snapshot->unguarded = get_strings(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&snapshot->samples, get_sample(&in));
    return reader_done(&in) && snapshot->listed_dirs <= snapshot->known_dirs.count;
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
