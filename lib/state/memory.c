#include "state/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/wire.h"
#include "policy/policy.h"
#include "state/places.h"
#include "state/stored.h"

enum { FORMAT = 1 };

static char *project_file(const char *project, const char *name)
{
    AUTO_FREE char *dir = project_state_dir(project);
    return path_join(dir, name);
}

static _Noreturn void refuse_damaged(const char *project, const char *name)
{
    die("%s is damaged or from a newer version; remove it to start this project afresh", project_file(project, name));
}

static void add_missing(Strings *list, const Strings *more)
{
    FOR_EACH (text, more)
        strings_add_once(list, *text);
}

static ProjectMemory decode_memory(const char *project, const Buf *bytes)
{
    ProjectMemory memory = {.known = true};
    Reader in = reader_of(bytes->data, bytes->size);
    const uint32_t version = get_u32(&in);
    AUTO_FREE char *owner = get_text(&in);
    memory.hidden_links = get_strings(&in);
    memory.secrets = get_strings(&in);
    memory.tracked = get_strings(&in);
    memory.repositories = get_strings(&in);
    if (version != FORMAT || !reader_done(&in) || !equal(owner, project))
        refuse_damaged(project, "memory");
    return memory;
}

ProjectMemory project_recall(const char *project)
{
    AUTO_FREE char *path = project_file(project, "memory");
    AUTO_BUF Buf bytes = {0};
    return stored_read(path, &bytes) ? decode_memory(project, &bytes) : (ProjectMemory){0};
}

typedef struct {
    const char *project;
    const ProjectMemory *memory;
    const ScanProgress *progress;
} Additions;

/* Of two first launches, the earlier says what git tracked, as its jail may have written the index since. */
static void merge_memory(const Buf *old, Buf *new, const void *context)
{
    const Additions *more = context;
    ProjectMemory memory = old ? decode_memory(more->project, old) : (ProjectMemory){0};
    add_missing(&memory.hidden_links, &more->memory->hidden_links);
    add_missing(&memory.repositories, &more->memory->repositories);
    put_u32(new, FORMAT);
    put_text(new, more->project);
    put_strings(new, &memory.hidden_links);
    put_strings(new, &memory.secrets);
    put_strings(new, old ? &memory.tracked : &more->memory->tracked);
    put_strings(new, &memory.repositories);
    strings_free(&memory.hidden_links);
    strings_free(&memory.secrets);
    strings_free(&memory.tracked);
    strings_free(&memory.repositories);
}

bool project_remember(const char *project, const ProjectMemory *memory)
{
    AUTO_FREE char *path = project_file(project, "memory");
    return stored_update(path, merge_memory, &(Additions){project, .memory = memory});
}

static ScanProgress decode_progress(const char *project, const Buf *bytes)
{
    Reader in = reader_of(bytes->data, bytes->size);
    ScanProgress progress = {.names = get_strings(&in)};
    progress.next_dir = get_text(&in);
    if (!reader_done(&in))
        refuse_damaged(project, "scan.v1");
    return progress;
}

ScanProgress progress_recall(const char *project)
{
    AUTO_FREE char *path = project_file(project, "scan.v1");
    AUTO_BUF Buf bytes = {0};
    return stored_read(path, &bytes) ? decode_progress(project, &bytes) : (ScanProgress){.next_dir = xstrdup("")};
}

static void merge_progress(const Buf *old, Buf *new, const void *context)
{
    const Additions *more = context;
    ScanProgress progress = old ? decode_progress(more->project, old) : (ScanProgress){0};
    add_missing(&progress.names, &more->progress->names);
    put_strings(new, &progress.names);
    put_text(new, more->progress->next_dir);
    strings_free(&progress.names);
    free((char *)progress.next_dir);
}

bool progress_remember(const char *project, const ScanProgress *progress)
{
    AUTO_FREE char *path = project_file(project, "scan.v1");
    return stored_update(path, merge_progress, &(Additions){project, .progress = progress});
}

/* The count is the file's size, because appending a byte is far cheaper than replacing a file. */
bool is_nth_short_run(const char *project, unsigned n)
{
    AUTO_FREE char *path = project_file(project, "short-runs.v1");
    AUTO_CLOSE const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, ".", 1) && lseek(fd, 0, SEEK_CUR) >= (off_t)n && ftruncate(fd, 0) == 0;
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
    stored_read(path, &bytes);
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
            buf_add_string(&more, *dir);
    if (!more.size)
        return true;
    AUTO_FREE char *path = writable_path();
    AUTO_CLOSE const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, more.data, more.size);
}
