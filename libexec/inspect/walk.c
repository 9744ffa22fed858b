/* Goes through a project's directories in the order of their paths, so that a later scan can go on from any of them. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "guard/snapshot.h"
#include "scan.h"

/* In a directory whose path is longer, the path of a file may be too long to open. */
enum { DIR_PATH_MAX = 3500, CLOCK_TICK_NS = 10 * 1000 * 1000 };

typedef struct {
    const char *path;
    DIR *stream;
    bool is_search, by_name;
    enum { INODES_UNTRIED, INODES_LISTED, INODES_DIFFER } inodes;
} Listing;

static bool is_directory(DIR *dir, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(dir), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(info.st_mode);
}

/* Some FUSE and overlay file systems list other numbers than stat gives. A search tries that on each first file. */
static uint64_t inode_of(Listing *listing, const struct dirent *entry)
{
    struct stat info;
    if (!listing->is_search || listing->inodes == INODES_LISTED ||
        fstatat(dirfd(listing->stream), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return entry->d_ino;
    if (listing->inodes == INODES_UNTRIED)
        listing->inodes = info.st_ino == entry->d_ino ? INODES_LISTED : INODES_DIFFER;
    return info.st_ino;
}

static void scan_entry(Scan *scan, Listing *listing, const struct dirent *entry, Strings *subdirs)
{
    if (listing->by_name && equal(entry->d_name, ".git") && !equal(listing->path, scan->top))
        strings_add_once(&scan->report.repositories, listing->path);
    if (is_directory(listing->stream, entry)) {
        if (listing->is_search || !is_not_scanned(entry->d_name))
            strings_take(subdirs, path_join(listing->path, entry->d_name));
    } else if (is_known_inode(scan, inode_of(listing, entry)) ||
               (listing->by_name && secret_entry(scan->policy, entry->d_name))) {
        AUTO_FREE char *path = path_join(listing->path, entry->d_name);
        judge_file(scan, path, listing->by_name);
    }
}

static void say_if_slow(Scan *scan)
{
    if (now_ms() < scan->slow_at)
        return;
    scan->slow_at = NO_DEADLINE;
    helper_reply(&(Buf){0});
}

static void scan_listing(Scan *scan, Listing *listing, Strings *subdirs, size_t *entries_left)
{
    for (const struct dirent *entry; listing->stream && *entries_left && (entry = next_entry(listing->stream));
         --*entries_left)
        scan_entry(scan, listing, entry, subdirs);
}

void scan_directory(Scan *scan, const char *path, Strings *subdirs, size_t *entries_left)
{
    AUTO_CLOSEDIR DIR *stream = strlen(path) > DIR_PATH_MAX ? NULL : open_dir_stream(open(path, OPEN_DIR));
    scan_listing(scan, &(Listing){path, stream, .by_name = true}, subdirs, entries_left);
}

/* Installed packages hold test keys and the like, so there only a known file counts. */
static bool goes_by_name(const Scan *scan, const char *dir)
{
    if (!path_within(dir, scan->top))
        return false;
    AUTO_STRINGS Strings names = split(path_relative(dir, scan->top), "/");
    FOR_EACH (name, &names)
        if (is_not_scanned(*name))
            return false;
    return true;
}

/* A jail can chmod the user's own directories, and can use a name in another's that it may not list. */
static bool is_closed(const char *path, const struct stat *info)
{
    const bool is_open = strlen(path) <= DIR_PATH_MAX && access(path, R_OK | X_OK) == 0;
    return !is_open && (info->st_uid == getuid() || access(path, W_OK | X_OK) == 0);
}

/* A change in the same tick of the clock as the last would not show. So such a directory is given a time that differs.
 */
static bool stamp_directory(const char *path, struct stat *info)
{
    const uint64_t now = read_clock(CLOCK_REALTIME);
    if (lstat(path, info) < 0 || !S_ISDIR(info->st_mode))
        return false;
    if (llabs((long long)(now - nanoseconds(info->st_ctim))) < CLOCK_TICK_NS)
        info->st_ctim = (struct timespec){0};
    return true;
}

static bool is_listed(const Walk *walk, const char *path, const struct stat *info)
{
    FOR_EACH (dir, &walk->listed)
        if (dir->inode == info->st_ino && equal(dir->path, path))
            return true;
    return false;
}

static void search_directory(Scan *scan, Walk *walk, const char *path, Strings *subdirs)
{
    struct stat info;
    if (!stamp_directory(path, &info) || (walk->is_repeat && is_listed(walk, path, &info)))
        return;
    PUSH(&walk->listed, (Listed){xstrdup(path), info.st_ino, nanoseconds(info.st_ctim), walk->is_repeat});
    if (is_closed(path, &info)) {
        strings_add_once(&walk->closed, path);
        return;
    }
    AUTO_CLOSEDIR DIR *stream = open_dir_stream(open(path, OPEN_DIR));
    scan_listing(scan, &(Listing){path, stream, true, goes_by_name(scan, path), INODES_UNTRIED}, subdirs,
                 &(size_t){SIZE_MAX});
}

Walk walk_begin(const char *top, const char *from, bool is_search)
{
    Walk walk = {.is_search = is_search, .from = from};
    strings_add(&walk.pending, top);
    return walk;
}

static int last_first(const void *a, const void *b)
{
    return path_compare(*(char *const *)b, *(char *const *)a);
}

bool walk_on(Scan *scan, Walk *walk)
{
    if (!walk->pending.count)
        return false;
    AUTO_FREE char *path = take_pointer(&walk->pending.items[--walk->pending.count]);
    AUTO_STRINGS Strings subdirs = {0};
    if (walk->is_search)
        search_directory(scan, walk, path, &subdirs);
    else
        scan_directory(scan, path, &subdirs, &(size_t){SIZE_MAX});
    if (subdirs.count)
        qsort(subdirs.items, subdirs.count, sizeof(char *), last_first);
    FOR_EACH (dir, &subdirs)
        if (path_compare(*dir, walk->from) >= 0 || path_within(walk->from, *dir))
            strings_add(&walk->pending, *dir);
    say_if_slow(scan);
    return true;
}

static void queue_changed(Walk *walk, bool are_busy)
{
    size_t kept = 0;
    struct stat now;
    FOR_EACH (dir, &walk->listed) {
        if (dir->is_busy == are_busy &&
            (lstat(dir->path, &now) < 0 || now.st_ino != dir->inode || nanoseconds(now.st_ctim) != dir->changed))
            strings_take(&walk->pending, dir->path);
        else
            walk->listed.items[kept++] = *dir;
    }
    walk->listed.count = kept;
}

/* Those that have changed before are checked first, so that they need to be still only for a moment. */
bool walk_again(Walk *walk)
{
    walk->is_repeat = true;
    queue_changed(walk, true);
    if (!walk->pending.count)
        queue_changed(walk, false);
    return walk->pending.count;
}

void walk_free(Walk *walk)
{
    FOR_EACH (dir, &walk->listed)
        free(dir->path);
    free(walk->listed.items);
    strings_free(&walk->pending);
    strings_free(&walk->closed);
}
