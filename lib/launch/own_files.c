#include "launch/own_files.h"

#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"

enum { LIST_MAX = 16 * 1024 * 1024 };

const char *own_content(const Op *op)
{
    return op->kind == OP_FILE || op->kind == OP_SYMLINK || op->is_link ? op->source : "";
}

/* An entry is a place below the home, and the size and hash of the file's content or the link's target. */
static void put_entry(const LaunchSpec *spec, const char *own_dir, const char *place, const Op *op, Buf *out)
{
    AUTO_FREE char *home = path_join(spec->shape.run_dir, "home");
    if (!own_dir || !equal(own_dir, home))
        return;
    const char *content = own_content(op);
    put_text(out, place);
    put_u64(out, strlen(content));
    put_u64(out, hash_bytes(HASH_START, content, strlen(content)));
}

void own_files_list(const LaunchSpec *spec, Buf *out)
{
    FOR_EACH (op, &spec->view.ops)
        put_entry(spec, op->in_own_dir, op->own_place, op, out);
}

void own_files_add(const LaunchSpec *spec, const char *own_dir, const char *place, const Op *op)
{
    AUTO_FREE char *path = path_join(spec->shape.run_dir, OWN_FILES_NAME);
    AUTO_CLOSE const int list = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    AUTO_BUF Buf entry = {0};
    put_entry(spec, own_dir, place, op, &entry);
    if (list < 0 || !write_all(list, entry.data, entry.size))
        die_errno("cannot write %s", path);
}

bool own_file_is_unchanged(int dir, const char *name, uint64_t size, uint64_t hash)
{
    AUTO_BUF Buf content = {0};
    AUTO_FREE char *target = read_link(dir, name);
    AUTO_CLOSE const int file = target ? -1 : openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *opened = file < 0 ? NULL : fd_link(file);
    if (target)
        buf_add(&content, target, strlen(target));
    else if (!opened || !read_file(AT_FDCWD, opened, size, &content))
        return false;
    return content.size == size && hash_bytes(HASH_START, content.data, content.size) == hash;
}

bool own_files_visit(const char *run_dir, void (*visit)(int dir, const char *name))
{
    AUTO_FREE char *path = path_join(run_dir, OWN_FILES_NAME);
    AUTO_BUF Buf list = {0};
    if (!read_file(AT_FDCWD, path, LIST_MAX, &list))
        return false;
    AUTO_CLOSE const int run = open(run_dir, OPEN_DIR);
    for (Reader in = reader_of(list.data, list.size); run >= 0 && in.left && !in.failed;) {
        AUTO_FREE char *place = get_text(&in);
        const uint64_t size = get_u64(&in), hash = get_u64(&in);
        AUTO_FREE char *in_run = path_join("home", place);
        AUTO_FREE char *parent = path_parent(in_run);
        AUTO_CLOSE const int dir = in.failed ? -1 : open_no_links(run, parent, O_PATH | O_DIRECTORY, 0);
        if (dir >= 0 && own_file_is_unchanged(dir, path_name(place), size, hash))
            visit(dir, path_name(place));
    }
    return true;
}
