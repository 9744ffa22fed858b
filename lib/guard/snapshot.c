#include "guard/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "plan/git.h"
#include "plan/project_secrets.h"

enum {
    FORMAT = 1,
    CONTENT_MAX = 32 * 1024 * 1024,
    FILES_MAX = 2000,
    NEW_DIRS_MAX = 1000,
    BYTES_BENEATH_MAX = 4 * 1024 * 1024
};

/* A file server stamps files by its own clock, and may round to a second. */
static const uint64_t CLOCK_SLACK_NS = 1000000000;

uint64_t change_time(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    struct stat info;
    return lstat(path, &info) < 0 ? 0 : nanoseconds(info.st_ctim);
}

static Sample sample_of(const char *path, const char *kind, bool with_content)
{
    Sample sample = {.path = xstrdup(path), .kind = kind};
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

Sample sample_take(const char *path, const char *kind)
{
    return sample_of(path, kind, !equal(kind, "report"));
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
bool covers_contents(const char *kind)
{
    return !equal(kind, "git-directory") && !strchr(kind, '=');
}

static void add_sample(Snapshot *snapshot, const Guarded *guarded)
{
    Sample sample = sample_take(guarded->path, guarded->kind);
    AUTO_STRINGS Strings files = {0};
    if (sample.found == FOUND_DIRECTORY && covers_contents(guarded->kind))
        sample.whole = files_beneath(guarded->path, &files);
    PUSH(&snapshot->samples, sample);
    size_t bytes = 0;
    FOR_EACH (file, &files) {
        PUSH(&snapshot->samples,
             sample_of(*file, "part", bytes < BYTES_BENEATH_MAX && !equal(guarded->kind, "report")));
        bytes += snapshot->samples.items[snapshot->samples.count - 1].content.size;
    }
}

Snapshot snapshot_take(const Plan *plan)
{
    Snapshot snapshot = {.run_id = plan->run_id,
                         .project = plan->policy->project,
                         .known_dirs = plan->known_dirs,
                         .listed_dirs = plan->listed_dirs,
                         .unguarded = plan->unguarded};
    struct timespec now;
    struct stat reflog;
    /* After a kill, the review would find the real project where the draft was. */
    if (plan->request.draft_tree)
        snapshot = (Snapshot){.run_id = plan->run_id, .project = plan->run_dir};
    if (clock_gettime(CLOCK_REALTIME_COARSE, &now) < 0)
        die_errno("cannot read the clock");
    snapshot.began = nanoseconds(now);
    if (plan->repository.top) {
        AUTO_FREE char *path = path_join(plan->repository.git_dir, "logs/HEAD");
        snapshot.reflog_size = stat(path, &reflog) == 0 ? (uint64_t)reflog.st_size : 0;
        snapshot.index_changed = change_time(plan->repository.git_dir, "index");
    }
    FOR_EACH (guarded, &plan->guarded)
        add_sample(&snapshot, guarded);
    return snapshot;
}

const Sample *snapshot_find(const Snapshot *snapshot, const char *path)
{
    FOR_EACH (sample, &snapshot->samples)
        if (equal(sample->path, path))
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
        put_text(out, sample->path);
        put_text(out, sample->kind);
        put_u32(out, sample->found);
        put_u32(out, sample->mode);
        put_u64(out, sample->changed);
        put_u32(out, sample->whole);
        put_bytes(out, sample->content.data, sample->content.size);
    }
}

static Sample get_sample(Reader *in)
{
    Sample sample = {.path = get_text(in)};
    sample.kind = get_text(in);
    const uint32_t found = get_u32(in);
    sample.found = found <= FOUND_OTHER ? (Found)found : FOUND_OTHER;
    sample.mode = get_u32(in);
    sample.changed = get_u64(in);
    sample.whole = get_u32(in);
    const Reader content = get_bytes(in);
    buf_add(&sample.content, content.next, content.left);
    return sample;
}

bool snapshot_decode(const Buf *bytes, Snapshot *snapshot)
{
    Reader in = reader_of(bytes->data, bytes->size);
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

Strings changed_dirs(const Snapshot *snapshot)
{
    Strings dirs = {0};
    for (size_t i = 0; i < snapshot->listed_dirs; i++)
        if (change_time(snapshot->known_dirs.items[i], "") + CLOCK_SLACK_NS >= snapshot->began)
            strings_add(&dirs, snapshot->known_dirs.items[i]);
    for (size_t i = 0; i < dirs.count && i < NEW_DIRS_MAX; i++) {
        AUTO_CLOSEDIR DIR *stream = open_dir_stream(open_no_links(AT_FDCWD, dirs.items[i], O_RDONLY | O_DIRECTORY, 0));
        for (const struct dirent *entry; stream && dirs.count < NEW_DIRS_MAX && (entry = next_entry(stream));) {
            const bool may_be_dir = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
            AUTO_FREE char *path =
                may_be_dir && !is_not_scanned(entry->d_name) ? path_join(dirs.items[i], entry->d_name) : NULL;
            if (path && !strings_have(&snapshot->known_dirs, path) && is_dir(path))
                strings_add(&dirs, path);
        }
    }
    return dirs;
}
