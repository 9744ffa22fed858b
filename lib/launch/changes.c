/*
 * Notes a run's deletions and commits for `report`. To keep launches fast, only the names near the top of the project
 * are listed, while the back end builds the jail. For the rest, `report` asks git.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"

enum { DIRS_MAX = 32, NAMES_MAX = 1024, MARK_SIZE = 512, REFLOG_MAX = 1024 * 1024 };

typedef struct {
    const char *path; /* relative, with a final slash unless it is empty */
    Strings entries;  /* likewise for directories */
    uint64_t changed; /* 0 if it is so recent that a further change could get the same time */
} Listing;

static struct {
    LIST(Listing) listings;
    Buf mark; /* the end of HEAD's reflog at the start */
    bool has_started;
} start;

static int open_listed(int project, const char *path)
{
    return open_no_links(project, *path ? path : ".", O_RDONLY | O_DIRECTORY, 0);
}

/* Gives false if the directory is unreadable or has more names than are left. */
static bool list_within(int project, Listing *listing, size_t *names_left)
{
    AUTO_CLOSEDIR DIR *dir = open_dir_stream(open_listed(project, listing->path));
    struct stat info;
    if (!dir || fstat(dirfd(dir), &info) < 0)
        return false;
    listing->changed = info.st_ctime + 1 < time(NULL) ? nanoseconds(info.st_ctim) : 0;
    for (const struct dirent *entry; *names_left && (entry = next_entry(dir)); --*names_left)
        strings_take(&listing->entries,
                     format("%s%s%s", listing->path, entry->d_name, entry->d_type == DT_DIR ? "/" : ""));
    return *names_left > 0;
}

static bool is_worth_listing(const char *path)
{
    return ends_with(path, "/") && *path != '.' && !strstr(path, "/.") && !ends_with(path, "node_modules/");
}

static void list_top(int project)
{
    LIST(const char *) queue = {0};
    size_t names_left = NAMES_MAX;
    PUSH(&queue, "");
    for (size_t next = 0; next < MIN(queue.count, DIRS_MAX) && names_left; next++) {
        Listing listing = {.path = queue.items[next]};
        if (list_within(project, &listing, &names_left))
            PUSH(&start.listings, listing);
        FOR_EACH (entry, &listing.entries)
            if (is_worth_listing(*entry))
                PUSH(&queue, *entry);
    }
    free_at_exit(&queue.items);
}

/* The bytes are only copied and compared. */
static void read_reflog_end(const LaunchSpec *spec, off_t size, Buf *end)
{
    AUTO_FREE char *path = spec->git.git_dir ? path_join(spec->git.git_dir, "logs/HEAD") : NULL;
    AUTO_CLOSE const int log = path ? open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0) : -1;
    struct stat info;
    buf_text(end, "");
    if (log >= 0 && fstat(log, &info) == 0 && S_ISREG(info.st_mode) &&
        lseek(log, MAX(info.st_size - size, 0), SEEK_SET) >= 0)
        (void)read_all(log, 2 * (size_t)size, end);
}

void changes_start(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    start.has_started = spec->log.is_wanted;
    if (!start.has_started)
        return;
    read_reflog_end(spec, MARK_SIZE, &start.mark);
    AUTO_CLOSE const int project = spec->draft.dir ? -1 : open(spec->project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (project >= 0)
        list_top(project);
}

/* Gives whether the directory may have changed. */
static bool find_deleted(int project, const Listing *listing, Strings *deleted)
{
    struct stat info;
    if (fstatat(project, listing->path, &info, AT_EMPTY_PATH) == 0 && nanoseconds(info.st_ctim) == listing->changed)
        return false;
    FOR_EACH (entry, &listing->entries)
        if (fstatat(project, *entry, &info, AT_SYMLINK_NOFOLLOW) < 0 && (errno == ENOENT || errno == ENOTDIR))
            strings_add(deleted, *entry);
    return true;
}

/* If git has expired the mark's lines, all the lines are kept, and `report` goes by their times. */
static void find_new_reflog(const LaunchSpec *spec, Buf *lines)
{
    AUTO_BUF Buf end = {0};
    read_reflog_end(spec, MARK_SIZE, &end);
    if (end.size == start.mark.size && memcmp(end.data, start.mark.data, end.size) == 0)
        return;
    end.size = 0;
    read_reflog_end(spec, REFLOG_MAX, &end);
    const char *mark = memmem(end.data, end.size, start.mark.data, start.mark.size);
    const size_t old = mark ? (size_t)(mark - end.data) + start.mark.size : 0;
    buf_add(lines, end.data + old, end.size - old);
}

void changes_finish(Launch *launch)
{
    RunChanges *changes = &launch->changes;
    if (!start.has_started || !launch->log_path || !launch->has_started)
        return;
    AUTO_CLOSE const int project = open(launch->spec->project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool has_news = changes->is_draft;
    FOR_EACH (listing, &start.listings) {
        strings_add(&changes->listed, listing->path);
        has_news |= project >= 0 && find_deleted(project, listing, &changes->deleted);
    }
    find_new_reflog(launch->spec, &changes->reflog);
    if (has_news || changes->reflog.size)
        (void)run_changes_save(launch->spec->run_id, changes);
}
