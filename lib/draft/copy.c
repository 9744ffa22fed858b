/* A draft as a whole copy, with reflinks where the file system has them. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/trees.h"
#include "draft/draft.h"

enum { BAR_WIDTH = 30, REDRAW_MS = 100, MIB = 1024 * 1024, CLOCK_TICK_US = 20000 };

typedef struct {
    Draft *draft;
    uint64_t total, done, room;
    size_t unreadable;
    int64_t next_draw;
    Error *error;
} Copying;

static void draw_bar(Copying *copying)
{
    if (now_ms() < copying->next_draw)
        return;
    const int filled = (int)MIN(copying->done * BAR_WIDTH / MAX(copying->total, 1), BAR_WIDTH);
    copying->next_draw = now_ms() + REDRAW_MS;
    (void)dprintf(STDERR_FILENO, "\r[%-*.*s] %" PRIu64 " of %" PRIu64 " MiB", BAR_WIDTH, filled,
                  "##############################", copying->done / MIB, copying->total / MIB);
}

static bool copy_content(Copying *copying, int in, int to_dir, const char *name, const struct stat *info)
{
    AUTO_CLOSE const int out = openat(to_dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (out < 0)
        return false;
    if (!info->st_size || clone_bytes(in, out))
        return true;
    if (copying->total > copying->room)
        return fail(copying->error, "a copy needs %" PRIu64 " MiB, and %s has %" PRIu64 " MiB free",
                    howmany(copying->total, MIB), copying->draft->dir, copying->room / MIB);
    return copy_sparsely(in, out);
}

static bool copy_entry(Copying *copying, int from_dir, int to_dir, const char *name, const char *path);

static bool copy_entries(Copying *copying, int in, int to_dir, const char *name, const char *path)
{
    AUTO_STRINGS Strings names = {0};
    AUTO_CLOSE const int out = mkdirat(to_dir, name, S_IRWXU) < 0 ? -1 : openat(to_dir, name, OPEN_DIR);
    bool copied = out >= 0 && list_dir(in, ".", &names);
    FOR_EACH (entry, &names) {
        AUTO_FREE char *child = *path ? path_join(path, *entry) : xstrdup(*entry);
        copied = copied && copy_entry(copying, in, out, *entry, child);
    }
    return copied;
}

/* The times are kept, so that make inside builds no more than it would outside. */
static bool finish_entry(Copying *copying, int to_dir, const char *name, const char *path, const struct stat *real)
{
    struct stat made;
    if ((!S_ISLNK(real->st_mode) && fchmodat(to_dir, name, real->st_mode & ACCESSPERMS, 0) < 0) ||
        utimensat(to_dir, name, (struct timespec[]){real->st_atim, real->st_mtim}, AT_SYMLINK_NOFOLLOW) < 0 ||
        fstatat(to_dir, name, &made, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (*path)
        PUSH(&copying->draft->known, (Known){xstrdup(path), stamp_of(real), stamp_of(&made)});
    copying->done += (uint64_t)real->st_blocks * S_BLKSIZE;
    draw_bar(copying);
    return true;
}

/* A skipped file is not recorded in `known`, so apply never takes it as deleted. */
static bool copy_entry(Copying *copying, int from_dir, int to_dir, const char *name, const char *path)
{
    struct stat info;
    if (fstatat(from_dir, name, &info, AT_SYMLINK_NOFOLLOW) < 0 || is_special(info.st_mode))
        return true;
    const bool is_link = S_ISLNK(info.st_mode);
    AUTO_CLOSE const int in = is_link ? -1 : openat(from_dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (!is_link && in < 0 && (errno == EACCES || errno == ENOENT)) {
        copying->unreadable++;
        return true;
    }
    const bool copied = is_link                 ? copy_tree(from_dir, name, to_dir, name)
                        : S_ISDIR(info.st_mode) ? in >= 0 && copy_entries(copying, in, to_dir, name, path)
                                                : in >= 0 && copy_content(copying, in, to_dir, name, &info);
    if (copied && finish_entry(copying, to_dir, name, path, &info))
        return true;
    return !*copying->error->text && fail(copying->error, "cannot copy %s: %s", path, strerror(errno));
}

bool draft_copy(Draft *draft, int real, const char *why, Error *error)
{
    struct statvfs space;
    struct stat top;
    *error->text = '\0';
    if (statvfs(draft->dir, &space) < 0 || fstat(real, &top) < 0 || !remove_tree(AT_FDCWD, draft->tree))
        return fail(error, "cannot use %s: %s", draft->dir, strerror(errno));
    say("the draft is a copy of the project, as %s", why);
    const bool has_bar = isatty(STDERR_FILENO);
    Copying copying = {.draft = draft,
                       .total = tree_size(real, "."),
                       .room = (uint64_t)space.f_bavail * space.f_frsize,
                       .next_draw = has_bar ? 0 : NO_DEADLINE,
                       .error = error};
    draft->is_copy = true;
    const bool copied = copy_entries(&copying, real, AT_FDCWD, draft->tree, "") &&
                        finish_entry(&copying, AT_FDCWD, draft->tree, "", &top);
    if (!copied && !*error->text)
        fail(error, "cannot make %s: %s", draft->tree, strerror(errno));
    if (has_bar)
        (void)dprintf(STDERR_FILENO, "\r\033[K");
    if (copying.unreadable)
        warn("%zu files or directories could not be read, and are not in the draft", copying.unreadable);
    /* Waits for a clock tick, so that the first change in the jail gets a later timestamp than the copy. */
    usleep(CLOCK_TICK_US);
    return copied;
}
