#include "pointers/watch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file_id.h"
#include "base/files.h"
#include "base/path.h"

enum { TREE_DEPTH = 3, ENTRIES_MAX = 20000, SIGHTINGS_MAX = 5000, FILE_MAX = 64 * 1024 * 1024 };

static const char *const kind_names[WATCH_KIND_COUNT] = {
    [WATCH_STATE] = "state:", [WATCH_STATE_TREE] = "tree:", [WATCH_LINKS] = "links:", [WATCH_LINES] = "lines:",
    [WATCH_GIT] = "git:",     [WATCH_JSON] = "json:",       [WATCH_TOML] = "toml:"};

char *watch_name(WatchKind kind, const char *path)
{
    return format("%s%s", kind_names[kind], path);
}

WatchKind watch_kind(const char *watch)
{
    WatchKind kind = 0;
    while (kind < WATCH_KIND_COUNT && !starts_with(watch, kind_names[kind]))
        kind++;
    return kind;
}

const char *watch_path(const char *watch)
{
    return watch + strcspn(watch, "/");
}

bool watch_is_of_state(const char *watch)
{
    return watch_kind(watch) == WATCH_STATE || watch_kind(watch) == WATCH_STATE_TREE;
}

void sightings_free(Sightings *sightings)
{
    FOR_EACH (sighting, sightings) {
        free(sighting->text);
        free(sighting->mark);
    }
    free(sightings->items);
    *sightings = (Sightings){0};
}

char *sighted_link(const Sighting *link)
{
    return xstrndup(link->text, strcspn(link->text, "\n"));
}

/* What lies behind a link has another path, and so another watch. */
static bool means_absent(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
}

/* A hash keeps the record small whatever a jail writes. A collision can only make a pointer count as planted. */
static char *mark_of(uint64_t place, const char *text)
{
    return format("%" PRIx64, hash_text(hash_bytes(HASH_START, &place, sizeof place), text));
}

/* The mark holds the link's identity, so that a person who makes the same link again owns it. */
static void add_link(int dir, const char *name, const char *path, Sightings *found)
{
    AUTO_CLOSE const int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *target = fd < 0 || strchr(path, '\n') ? NULL : read_link(fd, "");
    const FileId id = target ? file_id_of(fd) : (FileId){0};
    if (target)
        PUSH(found, (Sighting){format("%s\n%s", path, target), mark_of(id.inode ^ id.handle, target), false});
}

/* Many network file systems give no type with a name. */
static unsigned char type_of(DIR *dir, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_UNKNOWN || fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return entry->d_type;
    return IFTODT(info.st_mode);
}

static bool scan_links(int fd, const char *path, int depth, size_t *left, Sightings *found)
{
    if (fd < 0)
        return means_absent(errno);
    AUTO_CLOSEDIR DIR *dir = open_dir_stream(fd);
    bool is_whole = dir && faccessat(dirfd(dir), ".", X_OK, 0) == 0;
    for (const struct dirent *entry; is_whole && (entry = next_entry(dir));) {
        const char *name = entry->d_name;
        const unsigned char type = type_of(dir, entry);
        AUTO_FREE char *inner = path_join(path, name);
        is_whole = *left && (*left)--;
        if (type == DT_LNK)
            add_link(dirfd(dir), name, inner, found);
        else if (is_whole && type == DT_DIR && depth > 1 && *name != '.' && !equal(name, "node_modules"))
            is_whole = scan_links(openat(dirfd(dir), name, OPEN_DIR), inner, depth - 1, left, found);
    }
    return is_whole;
}

char *watch_text(const char *watch)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, watch_path(watch), O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return means_absent(errno) ? xstrdup("") : NULL;
    struct stat info;
    AUTO_BUF Buf text = {0};
    const bool is_read = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) && read_all(fd, FILE_MAX, &text);
    return is_read && (!text.size || strlen(text.data) == text.size) ? buf_take(&text) : NULL;
}

static bool read_lines(const char *watch, Strings *kept)
{
    AUTO_FREE char *text = watch_text(watch);
    AUTO_STRINGS Strings lines = split(text, "\n");
    const bool keeps_all = watch_kind(watch) == WATCH_LINES;
    FOR_EACH (line, &lines)
        if (keeps_all || strcasestr(*line, "storage") || strcasestr(*line, "hookspath"))
            strings_add(kept, *line);
    return text != NULL;
}

static bool scan_file(const char *watch, CommandReader *reader, Sightings *found)
{
    AUTO_STRINGS Strings texts = {0};
    struct stat info;
    if (lstat(watch_path(watch), &info) < 0)
        return means_absent(errno);
    const bool is_read = (watch_kind(watch) >= WATCH_JSON ? reader : read_lines)(watch, &texts);
    FOR_EACH (text, &texts)
        PUSH(found, (Sighting){xstrdup(*text), mark_of(hash_text(HASH_START, path_name(watch)), *text), false});
    return is_read;
}

bool watch_scan(const char *watch, CommandReader *reader, Sightings *found)
{
    const WatchKind kind = watch_kind(watch);
    const char *path = watch_path(watch);
    size_t left = ENTRIES_MAX;
    const bool is_whole = kind <= WATCH_LINKS ? scan_links(open_no_links(AT_FDCWD, path, OPEN_DIR, 0), path,
                                                           kind == WATCH_STATE_TREE ? TREE_DEPTH : 1, &left, found)
                                              : kind < WATCH_KIND_COUNT && scan_file(watch, reader, found);
    if (found->count <= SIGHTINGS_MAX)
        return is_whole;
    sightings_free(found);
    return false;
}
