#include "formats/git_index.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"

enum { SIGNATURE = 0x44495243, EXTENDED_FLAGS = 0x4000 };

/* Version 4 compresses names. This reads how many bytes to drop from the end of the previous name. */
static size_t get_dropped(Reader *in)
{
    uint8_t byte = get_u8(in);
    size_t value = byte & 0x7f;
    while ((byte & 0x80) && value < PATH_MAX) {
        byte = get_u8(in);
        value = (value + 1) << 7 | (byte & 0x7f);
    }
    return value;
}

static void get_name(Reader *in, uint32_t version, const uint8_t *entry_start, Buf *name)
{
    const size_t dropped = version == 4 ? get_dropped(in) : name->size;
    const size_t length = strnlen((const char *)in->next, in->left);
    const uint8_t *text = get_raw(in, length + 1);
    in->failed |= dropped > name->size;
    if (in->failed)
        return;
    name->size -= dropped;
    buf_add(name, text, length);
    if (version != 4)
        get_raw(in, (8 - (size_t)(in->next - entry_start) % 8) % 8);
}

void index_walk_bytes(const void *bytes, size_t size, size_t hash_size, IndexVisitor visit, void *state)
{
    Reader in = reader_of(bytes, size);
    const uint32_t signature = get_u32(&in), version = get_u32(&in);
    AUTO_BUF Buf name = {0};
    for (uint32_t left = get_u32(&in); left && signature == SIGNATURE && version >= 2 && version <= 4; left--) {
        const uint8_t *start = get_raw(&in, 8);
        IndexEntry entry = {.seconds = get_u32(&in)};
        entry.nanoseconds = get_u32(&in);
        get_raw(&in, 8);
        entry.mode = get_u32(&in);
        get_raw(&in, 8);
        entry.size = get_u32(&in);
        entry.id = get_raw(&in, hash_size);
        if (get_u16(&in) & EXTENDED_FLAGS)
            get_u16(&in);
        get_name(&in, version, start, &name);
        entry.name = name.data;
        if (in.failed || !visit(&entry, state))
            return;
    }
}

void index_walk(const char *git_dir, size_t hash_size, size_t max_bytes, IndexVisitor visit, void *state)
{
    AUTO_FREE char *path = path_join(git_dir, "index");
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode))
        return;
    const size_t size = MIN((size_t)info.st_size, max_bytes);
    AUTO_FREE char *bytes = xrealloc(NULL, size);
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes, size));
    if (got > 0)
        index_walk_bytes(bytes, (size_t)got, hash_size, visit, state);
}
