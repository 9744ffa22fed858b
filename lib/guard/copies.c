#include "guard/copies.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "guard/snapshot.h"

enum { FORMAT = 1, SWAPPED_MAX = 32 * 1024 * 1024 };

#define NO_ROOM "cannot make the jail's own copy of %s in %s; make room there"

void copies_encode(const Copies *copies, Buf *out)
{
    put_u32(out, FORMAT);
    put_text(out, copies->run_id);
    put_text(out, copies->project);
    put_text(out, copies->owner);
    put_file_id(out, copies->owner_id);
    put_text(out, copies->dir);
    put_u32(out, copies->keeps_inside);
    put_u32(out, (uint32_t)copies->bases.count);
    FOR_EACH (base, &copies->bases)
        put_sample(out, base);
}

bool copies_decode(Reader in, Copies *copies)
{
    if (get_u32(&in) != FORMAT)
        return false;
    *copies = (Copies){.run_id = get_text(&in)};
    copies->project = get_text(&in);
    copies->owner = get_text(&in);
    copies->owner_id = get_file_id(&in);
    copies->dir = get_text(&in);
    copies->keeps_inside = get_u32(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&copies->bases, get_sample(&in, SAMPLE_FORMAT));
    return reader_done(&in);
}

char *copy_place(const char *dir, const char *path)
{
    return format("%s/%016" PRIx64 "-%.200s", dir, hash_text(HASH_START, path), path_name(path));
}

char *copy_link(const char *dir, const char *path)
{
    AUTO_FREE char *place = copy_place(dir, path);
    return format("%s.link", place);
}

static bool make_one(const Copies *copies, const Sample *base, const char *dir_inside)
{
    AUTO_FREE char *place = copy_place(copies->dir, base->what.path);
    if (base->found == FOUND_DIRECTORY)
        return mkdir(place, S_IRWXU) == 0;
    AUTO_FREE char *link = copy_link(copies->dir, base->what.path);
    AUTO_FREE char *target = copy_place(dir_inside, base->what.path);
    return mknod(place, S_IFREG | S_IRUSR | S_IWUSR, 0) == 0 && symlink(target, link) == 0;
}

void copies_make(const Copies *copies, const char *dir_inside)
{
    FOR_EACH (base, &copies->bases)
        if (!make_dirs(copies->dir, S_IRWXU) || !make_one(copies, base, dir_inside))
            die_errno(NO_ROOM, base->what.path, copies->dir);
}

/* What cannot be read is of no use inside either. */
static bool is_missing(void)
{
    return errno == ENOENT || errno == EACCES;
}

static bool fill_directory(int real, int copy)
{
    AUTO_STRINGS Strings names = {0};
    bool is_filled = list_dir(real, ".", &names);
    FOR_EACH (name, &names)
        is_filled = is_filled && (copy_loosely(real, *name, copy, *name) || is_missing());
    return is_filled;
}

/* A copy may be mounted already, so it is written in place. */
static bool fill_one(const Copies *copies, const Sample *base)
{
    const bool is_directory = base->found == FOUND_DIRECTORY;
    AUTO_FREE char *place = copy_place(copies->dir, base->what.path);
    AUTO_CLOSE const int real = open_no_links(AT_FDCWD, base->what.path, O_RDONLY | O_NONBLOCK, 0);
    if (real < 0)
        return is_missing();
    AUTO_CLOSE const int copy = open(place, is_directory ? OPEN_DIR : O_WRONLY | O_CLOEXEC);
    return copy >= 0 && (is_directory ? fill_directory : copy_bytes)(real, copy);
}

void copies_fill(const Copies *copies)
{
    FOR_EACH (base, &copies->bases)
        if (!fill_one(copies, base))
            die_errno(NO_ROOM, base->what.path, copies->dir);
}

static bool swap_in(const char *place, const char *old, const char *new)
{
    AUTO_BUF Buf text = {0};
    if (!read_file(AT_FDCWD, place, SWAPPED_MAX, &text) || !text.size || !strstr(text.data, old))
        return true;
    AUTO_FREE char *cleared = replaced(text.data, new, "\"\"");
    AUTO_FREE char *swapped = replaced(cleared, old, new);
    AUTO_CLOSE const int copy = open(place, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return copy >= 0 && write_all(copy, swapped, strlen(swapped));
}

void copies_swap(const Copies *copies, const Strings *swaps)
{
    FOR_EACH (base, &copies->bases) {
        AUTO_FREE char *place = copy_place(copies->dir, base->what.path);
        for (size_t i = 0; base->what.kind == GUARDED_JSON && i + 1 < swaps->count; i += 2)
            if (!swap_in(place, swaps->items[i], swaps->items[i + 1]))
                die_errno(NO_ROOM, base->what.path, copies->dir);
    }
}

Copies copies_sample(const Copies *copies)
{
    Copies sampled = *copies;
    sampled.bases = (Samples){0};
    FOR_EACH (base, &copies->bases) {
        AUTO_FREE char *place = copy_place(copies->dir, base->what.path);
        samples_add(&sampled.bases, base, place);
    }
    return sampled;
}
