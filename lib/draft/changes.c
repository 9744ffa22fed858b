/* How a draft differs from the project. For an overlay, only what the draft has touched is looked at. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "draft/jobs.h"

#define OPEN_FILE (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

enum { CHUNK = 64 * 1024 };

typedef struct {
    const Draft *draft;
    int real;
    bool trusts_times;
    bool refreshes;
    Changes *changes;
    Error *error;
} Walk;

/* One directory on both sides; -1 where there is none. */
typedef struct {
    const char *path;
    int real, drafted;
    bool hides_real;  /* an entry that the draft lacks here counts as deleted */
    bool is_replaced; /* the draft has a file in this directory's place */
    bool was_moved;   /* the real directory may have been replaced since the draft began */
} Level;

bool same_content(int dir_a, const char *a, int dir_b, const char *b)
{
    static char chunks[2][CHUNK];
    AUTO_FREE char *target_a = read_link(dir_a, a);
    AUTO_FREE char *target_b = read_link(dir_b, b);
    if (target_a || target_b)
        return target_a && target_b && equal(target_a, target_b);
    AUTO_CLOSE const int file_a = openat(dir_a, a, OPEN_FILE);
    AUTO_CLOSE const int file_b = openat(dir_b, b, OPEN_FILE);
    ssize_t size;
    do {
        size = read(file_a, chunks[0], CHUNK);
        if (size < 0 || read(file_b, chunks[1], CHUNK) != size || memcmp(chunks[0], chunks[1], (size_t)size) != 0)
            return false;
    } while (size);
    return true;
}

static bool look_at(int dir, const char *name, struct stat *info)
{
    *info = (struct stat){0};
    return dir < 0 || fstatat(dir, name, info, AT_SYMLINK_NOFOLLOW) == 0 || errno == ENOENT;
}

/* NFS keeps a file's attributes for up to a minute, so a file that another node has written could pass for untouched.
 */
static void refresh(int dir, const char *name)
{
    struct statx unused;
    (void)statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused);
}

/*
 * An overlay notes the real files only when a run ends. For the time of the run itself, an old ctime shows that a file
 * is unchanged, provided that the clock was never set. A directory does not count as changed when only its list of
 * entries has changed.
 */
static bool real_has_changed(const Walk *walk, const Known *known, const Change *change)
{
    const struct stat *real = &change->real;
    const bool has_only_new_entries =
        S_ISDIR(real->st_mode) && nanoseconds(real->st_ctim) == nanoseconds(real->st_mtim);
    if (!real->st_mode)
        return known && known->real >> STAMP_MODE_BITS;
    if (known)
        return known->real != stamp_of(real);
    if (walk->draft->is_copy)
        return !S_ISDIR(real->st_mode);
    if (!walk->draft->knows_all && walk->trusts_times)
        return nanoseconds(real->st_ctim) >= walk->draft->began && !has_only_new_entries;
    /* An interrupted apply leaves a directory that it made with these permissions. */
    return !has_only_new_entries || (real->st_mode ^ (change->drafted.st_mode | S_IRWXU)) & ACCESSPERMS;
}

static bool differs(const Level *level, const char *name, const Change *change)
{
    const mode_t mode = change->real.st_mode;
    if ((mode ^ change->drafted.st_mode) & (S_IFMT | ACCESSPERMS))
        return true;
    return mode && !S_ISDIR(mode) &&
           (change->real.st_size != change->drafted.st_size || !same_content(level->real, name, level->drafted, name));
}

bool is_opaque(int dir)
{
    char value = 0;
    return fgetxattr(dir, "user.overlay.opaque", &value, 1) == 1 && value == 'y';
}

static bool walk_level(const Walk *walk, const Level *level);

static bool cannot_read(const Walk *walk, const char *path)
{
    const int cause = errno;
    fail(walk->error, "cannot read %s: %s", *path ? path : ".", strerror(cause));
    errno = cause;
    return false;
}

static bool descend(const Walk *walk, const Level *outer, const Change *change, bool real_changed)
{
    const char *name = path_name(change->path);
    const bool has_real = S_ISDIR(change->real.st_mode), has_drafted = S_ISDIR(change->drafted.st_mode);
    AUTO_CLOSE const int real = has_real ? openat(outer->real, name, OPEN_FILE | O_DIRECTORY) : -1;
    AUTO_CLOSE const int drafted = has_drafted ? openat(outer->drafted, name, OPEN_FILE | O_DIRECTORY) : -1;
    if ((has_real && real < 0) || (has_drafted && drafted < 0))
        return cannot_read(walk, change->path);
    const Level inner = {.path = change->path,
                         .real = real,
                         .drafted = drafted,
                         .hides_real = outer->hides_real || !has_drafted || is_opaque(drafted),
                         .is_replaced = outer->is_replaced || (change->drafted.st_mode && !has_drafted),
                         .was_moved = !walk->draft->is_copy && (outer->was_moved || real_changed)};
    return (!has_real && !has_drafted) || walk_level(walk, &inner);
}

static bool compare_entry(const Walk *walk, const Level *level, const char *name)
{
    AUTO_FREE char *path = *level->path ? path_join(level->path, name) : xstrdup(name);
    Change change = {.path = path, .is_in_the_way = level->is_replaced};
    if (walk->refreshes && level->drafted >= 0)
        refresh(level->drafted, name);
    if (!look_at(level->real, name, &change.real) || !look_at(level->drafted, name, &change.drafted))
        return cannot_read(walk, path);
    const Known *known = draft_known(walk->draft, path);
    const bool is_untouched = known && change.drafted.st_mode && known->drafted == stamp_of(&change.drafted);
    /* An overlay marks a deletion with a device. Sockets and pipes are not brought over. */
    if (is_special(change.drafted.st_mode) && is_special(change.real.st_mode))
        return true;
    if (is_special(change.drafted.st_mode))
        change.drafted.st_mode = 0;
    /* A file that was never copied into the draft must not be taken as deleted by it. */
    if ((walk->draft->is_copy && !known && !change.drafted.st_mode) ||
        (is_untouched && !S_ISDIR(change.drafted.st_mode)))
        return true;
    const bool real_changed = real_has_changed(walk, known, &change);
    change.conflicts = real_changed || (level->was_moved && change.real.st_mode && !known);
    if (!is_untouched && differs(level, name, &change)) {
        change.path = take_pointer(&path);
        PUSH(walk->changes, change);
    }
    return descend(walk, level, &change, real_changed);
}

static bool walk_level(const Walk *walk, const Level *level)
{
    AUTO_STRINGS Strings names = {0};
    if ((level->drafted >= 0 && !list_dir(level->drafted, ".", &names)) ||
        (level->real >= 0 && level->hides_real && !list_dir(level->real, ".", &names)))
        return cannot_read(walk, level->path);
    strings_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        const bool is_passed_over =
            (i && equal(names.items[i], names.items[i - 1])) || equal(names.items[i], UNFINISHED_NAME);
        if (!is_passed_over && !compare_entry(walk, level, names.items[i]))
            return false;
    }
    return true;
}

bool draft_changes(const Draft *draft, int real, Changes *changes, Error *error)
{
    const bool refreshes = draft->is_copy && (draft->is_being_applied || draft_has_had_jobs(draft));
    const Walk walk = {draft, real, clock_was_steady(draft), refreshes, changes, error};
    AUTO_CLOSE const int tree = open(draft->tree, OPEN_FILE | O_DIRECTORY);
    if (tree < 0)
        return cannot_read(&walk, draft->tree);
    return walk_level(&walk, &(Level){.path = "", .real = real, .drafted = tree, .hides_real = draft->is_copy});
}

void draft_remember(Draft *draft, const Changes *changes)
{
    LIST(Known) fresh = {0};
    FOR_EACH (change, changes)
        if (change->real.st_mode && !draft_known(draft, change->path))
            PUSH(&fresh, (Known){change->path, change->conflicts || change->merged ? 0 : stamp_of(&change->real), 0});
    FOR_EACH (item, &fresh)
        PUSH(&draft->known, *item);
    free(fresh.items);
    draft_sort(draft);
}
