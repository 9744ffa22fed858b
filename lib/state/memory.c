#include "state/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"
#include "policy/policy.h"
#include "state/places.h"

enum { FORMAT = 1, SIZE_MAX_BYTES = 64 * 1024 * 1024 };

static char *memory_path(const char *project)
{
    AUTO_FREE char *dir = project_state_dir(project);
    return path_join(dir, "memory");
}

static bool read_stored(const char *path, Buf *bytes)
{
    if (read_file(AT_FDCWD, path, SIZE_MAX_BYTES, bytes))
        return true;
    if (errno != ENOENT && errno != ENOTDIR)
        die("cannot read %s: %s; check its mode", path, strerror(errno));
    return false;
}

ProjectMemory project_recall(const char *project)
{
    AUTO_FREE char *path = memory_path(project);
    AUTO_BUF Buf bytes = {0};
    ProjectMemory memory = {.known = read_stored(path, &bytes)};
    if (!memory.known)
        return memory;
    Reader in = reader_of(bytes.data, bytes.size);
    const uint32_t version = get_u32(&in);
    AUTO_FREE char *owner = get_text(&in);
    memory.hidden_links = get_strings(&in);
    memory.secrets = get_strings(&in);
    memory.tracked = get_strings(&in);
    memory.repositories = get_strings(&in);
    if (version != FORMAT || !reader_done(&in) || !equal(owner, project))
        die("%s is damaged or from a newer version; remove it to start this project afresh", path);
    return memory;
}

bool project_remember(const char *project, const ProjectMemory *memory)
{
    AUTO_BUF Buf old = {0};
    AUTO_BUF Buf new = {0};
    put_u32(&new, FORMAT);
    put_text(&new, project);
    put_strings(&new, &memory->hidden_links);
    put_strings(&new, &memory->secrets);
    put_strings(&new, &memory->tracked);
    put_strings(&new, &memory->repositories);
    AUTO_FREE char *path = memory_path(project);
    AUTO_FREE char *dir = path_parent(path);
    if (read_stored(path, &old) && old.size == new.size && memcmp(old.data, new.data, new.size) == 0)
        return true;
    return make_dirs(dir, S_IRWXU) && replace_file(AT_FDCWD, path, new.data, new.size, S_IRUSR | S_IWUSR);
}

/*
 * The file holds NUL-terminated paths. It is only appended to, so launches need no lock. Its name has the format
 * version.
 */
static char *writable_path(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "writable.v1");
}

Strings writable_recall(void)
{
    AUTO_FREE char *path = writable_path();
    AUTO_BUF Buf bytes = {0};
    Strings dirs = {0};
    read_stored(path, &bytes);
    for (size_t at = 0; at < bytes.size; at += strlen(bytes.data + at) + 1)
        if (bytes.data[at] == '/')
            strings_add(&dirs, bytes.data + at);
    return dirs;
}

bool writable_remember(const Strings *dirs)
{
    AUTO_STRINGS Strings known = writable_recall();
    AUTO_BUF Buf more = {0};
    FOR_EACH (dir, dirs)
        if (!strings_have(&known, *dir))
            buf_add(&more, *dir, strlen(*dir) + 1);
    if (!more.size)
        return true;
    AUTO_FREE char *path = writable_path();
    AUTO_CLOSE const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, more.data, more.size);
}
