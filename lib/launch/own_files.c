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
void own_files_list(const LaunchSpec *spec, Buf *out)
{
    AUTO_FREE char *home = path_join(spec->shape.run_dir, "home");
    FOR_EACH (op, &spec->view.ops) {
        if (!op->in_own_dir || !equal(op->in_own_dir, home))
            continue;
        const char *content = own_content(op);
        put_text(out, op->own_place);
        put_u64(out, strlen(content));
        put_u64(out, hash_bytes(HASH_START, content, strlen(content)));
    }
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
