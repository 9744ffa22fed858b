/*
 * What git did during the run, according to its reflog and index. A jail can forge both, so the most that they can do
 * is to get a changed file reported to the user instead of set aside.
 */
#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "formats/git_index.h"
#include "guard.h"

enum { INDEX_MAX = 1024 * 1024 * 1024 };

/* Each line is "OLD NEW WHO WHEN", a tab, and what was done. */
static bool is_checkout(const char *line)
{
    static const char *const actions[] = {"\tcheckout:", "\tpull",   "\tmerge ",       "\trebase",
                                          "\treset:",    "\tclone:", "\tcherry-pick:", "\trevert:"};
    const size_t id_length = strcspn(line, " ");
    const char *action = strchr(line, '\t');
    for (size_t i = 0; action && line[id_length] && i < COUNT(actions); i++)
        if (starts_with(action, actions[i]))
            return strncmp(line, line + id_length + 1, id_length) != 0;
    return false;
}

static Strings logged_since(const Snapshot *snapshot, const Repository *repository)
{
    AUTO_FREE char *path = path_join(repository->git_dir, "logs/HEAD");
    AUTO_FREE char *log = read_text(AT_FDCWD, path);
    return split(log && strlen(log) > snapshot->reflog_size ? log + snapshot->reflog_size : NULL, "\n");
}

bool checked_out_since(const Snapshot *snapshot, const Repository *repository)
{
    AUTO_STRINGS Strings lines = logged_since(snapshot, repository);
    FOR_EACH (line, &lines)
        if (is_checkout(*line))
            return true;
    return false;
}

typedef struct {
    const char *name;
    struct stat file;
    bool matches;
    size_t hash_size;
    Buf object; /* its id, as text */
} Search;

static bool compare_entry(const IndexEntry *entry, void *state)
{
    Search *search = state;
    const int order = strcmp(entry->name, search->name);
    for (size_t i = 0; order == 0 && i < search->hash_size; i++)
        buf_format(&search->object, "%02x", entry->id[i]);
    if (order == 0)
        search->matches = entry->size == (uint32_t)search->file.st_size &&
                          entry->seconds == (uint32_t)search->file.st_mtim.tv_sec &&
                          (!entry->nanoseconds || entry->nanoseconds == (uint32_t)search->file.st_mtim.tv_nsec);
    return order < 0;
}

/* A packed object is taken to be as old as the oldest pack, which `git gc` replaces and a fetch does not. */
static uint64_t stored_time(const Repository *repository, const char *id)
{
    AUTO_FREE char *name = format("objects/%.2s/%s", id, id + strnlen(id, 2));
    AUTO_FREE char *dir = path_join(repository->common_dir, "objects/pack");
    AUTO_STRINGS Strings packs = {0};
    uint64_t oldest = change_time(repository->common_dir, name);
    if (!oldest)
        list_dir(AT_FDCWD, dir, &packs);
    FOR_EACH (pack, &packs) {
        const uint64_t stored = ends_with(*pack, ".pack") ? change_time(dir, *pack) : 0;
        if (stored && (!oldest || stored < oldest))
            oldest = stored;
    }
    return oldest;
}

static bool committed_between(const Snapshot *snapshot, const Repository *repository, uint64_t first, uint64_t last)
{
    AUTO_STRINGS Strings lines = logged_since(snapshot, repository);
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " ");
        const uint64_t made =
            words.count > 1 && strstr(*line, "\tcommit") ? stored_time(repository, words.items[1]) : 0;
        if (made >= first && made <= last)
            return true;
    }
    return false;
}

/*
 * `git add` stores an object after its file was written, and a checkout writes the file from one that was there. A new
 * object that was followed by a commit may be the jail's own, even if git has written the file again since.
 */
static bool is_from_others_object(const Snapshot *snapshot, const Repository *repository, const Search *search)
{
    const uint64_t stored = stored_time(repository, search->object.data), written = nanoseconds(search->file.st_ctim);
    return stored < written && (stored < snapshot->began || !committed_between(snapshot, repository, stored, written));
}

/*
 * A checkout writes the file before the reflog. A file that is newer than the reflog was written by something else. A
 * reftable repository compresses its reflog, so there only its time is known.
 */
bool came_with_checkout(const Snapshot *snapshot, const Repository *repository, const char *path)
{
    if (!repository->top || !path_beneath(path, repository->top) || strstr(path, "/.git/"))
        return false;
    const uint64_t tables = change_time(repository->git_dir, "reftable/tables.list");
    const uint64_t logged = tables                                    ? tables
                            : checked_out_since(snapshot, repository) ? change_time(repository->git_dir, "logs/HEAD")
                                                                      : 0;
    Search search = {.name = path_relative(path, repository->top), .hash_size = repository->hash_size};
    if (lstat(path, &search.file) == 0 && nanoseconds(search.file.st_ctim) <= logged)
        index_walk(repository->git_dir, repository->hash_size, INDEX_MAX, compare_entry, &search);
    return search.matches && is_from_others_object(snapshot, repository, &search);
}

static bool add_gitlink(const IndexEntry *entry, void *names)
{
    if (entry->mode == GIT_LINK_MODE)
        strings_add(names, entry->name);
    return true;
}

Strings changed_gitlinks(const Snapshot *snapshot, const Repository *repository)
{
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    if (repository->top && change_time(repository->git_dir, "index") != snapshot->index_changed)
        index_walk(repository->git_dir, repository->hash_size, INDEX_MAX, add_gitlink, &names);
    FOR_EACH (name, &names)
        strings_take(&paths, path_join(repository->top, *name));
    return paths;
}
