#include "guard/sample.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"

enum { CONTENT_MAX = 32 * 1024 * 1024, FILES_MAX = 2000 };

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

Sample sample_of_nothing(Guarded what)
{
    return (Sample){.what = what, .content.data = (char *)""};
}

Sample sample_with_text(const Sample *like, const char *text)
{
    const uint32_t mode = like->found == FOUND_FILE ? like->mode : S_IRUSR | S_IWUSR;
    Sample sample = {.what = like->what, .found = FOUND_FILE, .mode = mode, .whole = true};
    buf_text(&sample.content, text);
    return sample;
}

const char *sample_text(const Sample *sample)
{
    const bool is_text =
        sample->found == FOUND_FILE && sample->whole && strlen(sample->content.data) == sample->content.size;
    return sample->found == FOUND_NOTHING ? "" : is_text ? sample->content.data : NULL;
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

bool samples_same(const Sample *a, const Sample *b)
{
    return samples_equal(a, b) && samples_equal(b, a);
}

const Sample *samples_find(const Samples *samples, const char *path)
{
    FOR_EACH (sample, samples)
        if (equal(sample->what.path, path))
            return sample;
    return NULL;
}

void samples_free(Samples *samples)
{
    FOR_EACH (sample, samples) {
        free((char *)sample->what.path);
        buf_free(&sample->content);
    }
    free(samples->items);
    *samples = (Samples){0};
}

static bool write_new(int dir, const char *name, const Sample *sample)
{
    if (sample->found == FOUND_LINK)
        return symlinkat(sample->content.data, dir, name) == 0;
    AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, sample->content.data, sample->content.size) && fchmod(fd, sample->mode) == 0 &&
           fsync(fd) == 0 && close(take_fd(&fd)) == 0;
}

bool sample_put(int dir, const char *name, const Sample *sample)
{
    if (sample->found == FOUND_NOTHING)
        return unlinkat(dir, name, 0) == 0 || errno == ENOENT;
    AUTO_FREE char *tag = random_hex(4);
    AUTO_FREE char *temporary = format("%.200s.%s.tmp", name, tag);
    if (write_new(dir, temporary, sample) && renameat(dir, temporary, dir, name) == 0)
        return true;
    const int cause = errno;
    (void)unlinkat(dir, temporary, 0);
    errno = cause;
    return false;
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

void put_sample(Buf *out, const Sample *sample)
{
    AUTO_FREE char *kind = guard_kind_text(sample->what.kind, sample->what.keys);
    put_text(out, sample->what.path);
    put_text(out, kind);
    put_u32(out, sample->found);
    put_u32(out, sample->mode);
    put_u64(out, sample->changed);
    put_u32(out, sample->whole);
    put_bytes(out, sample->content.data, sample->content.size);
    put_u32(out, sample->is_shielded);
    put_file_id(out, sample->id);
}

Sample get_sample(Reader *in, uint32_t version)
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
    sample.is_shielded = version > 1 && get_u32(in);
    sample.id = version > 1 ? get_file_id(in) : (FileId){0};
    return sample;
}
