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

bool checked_out_since(const Snapshot *snapshot, const Repository *repository)
{
    AUTO_FREE char *path = path_join(repository->git_dir, "logs/HEAD");
    AUTO_FREE char *log = read_text(AT_FDCWD, path);
    AUTO_STRINGS Strings lines =
        split(log && strlen(log) > snapshot->reflog_size ? log + snapshot->reflog_size : NULL, "\n");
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
    Buf object; /* the path of its loose object */
} Search;

static bool compare_entry(const IndexEntry *entry, void *state)
{
    Search *search = state;
    const int order = strcmp(entry->name, search->name);
    for (size_t i = 0; order == 0 && i < search->hash_size; i++)
        buf_format(&search->object, "%s%02x", i == 0 ? "objects/" : i == 1 ? "/" : "", entry->id[i]);
    if (order == 0)
        search->matches = entry->size == (uint32_t)search->file.st_size &&
                          entry->seconds == (uint32_t)search->file.st_mtim.tv_sec &&
                          (!entry->nanoseconds || entry->nanoseconds == (uint32_t)search->file.st_mtim.tv_nsec);
    return order < 0;
}

/* `git add` stores an object after its file was written, and a checkout writes the file from one that was there. */
static bool is_from_older_object(const Repository *repository, const Search *search)
{
    const uint64_t loose = change_time(repository->common_dir, search->object.data);
    return (loose ? loose : change_time(repository->common_dir, "objects/pack")) < nanoseconds(search->file.st_ctim);
}

/*
 * A checkout writes the file before the reflog. A file that is newer than the reflog was written by something else. A
 * reftable repository compresses its reflog, so there the object's age stands in for what the reflog says.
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
    return search.matches && (!tables || is_from_older_object(repository, &search));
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
