/*
 * Cleaners such as tmpwatch and `find -mtime +10 -delete` remove old files from /tmp, and ignore locks. So a long run
 * renews the times of its files. The command's own files keep their modification times, on which builds depend.
 */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/thread.h"
#include "launch/own_files.h"
#include "launch/steps.h"
#include "state/live.h"

/* The age is looked at often, because the monotonic clock stops while a laptop sleeps. */
enum { OLD_S = 3600, LOOK_MS = 60000, DEPTH_MAX = 64 };

/* A failure is ignored here and below: a file that we cannot reach is no worse off than before. */
static void renew(int dir, const char *name)
{
    (void)utimensat(dir, name, NULL, AT_SYMLINK_NOFOLLOW);
}

static void renew_access(int dir, const char *name)
{
    (void)utimensat(dir, name, (const struct timespec[]){{0, UTIME_NOW}, {0, UTIME_OMIT}}, AT_SYMLINK_NOFOLLOW);
}

/* An empty directory may be a mount point, and removing it would drop the jail's mount, so it counts as ours. */
static void renew_tree(int parent, const char *name, bool is_ours, int depth)
{
    AUTO_CLOSEDIR DIR *dir = depth < DEPTH_MAX ? open_dir_stream(openat(parent, name, OPEN_DIR)) : NULL;
    bool is_empty_dir = dir != NULL;
    for (const struct dirent *entry; dir && (entry = next_entry(dir));) {
        const bool is_commands = depth == 0 && (equal(entry->d_name, "home") || equal(entry->d_name, "tmp"));
        renew_tree(dirfd(dir), entry->d_name, is_ours && !is_commands, depth + 1);
        is_empty_dir = false;
    }
    (is_ours || is_empty_dir ? renew : renew_access)(parent, name);
}

static void *renew_run(void *argument)
{
    AUTO_FREE char *run_dir = argument;
    (void)own_files_visit(run_dir, renew);
    renew_tree(AT_FDCWD, run_dir, true, 0);
    return NULL;
}

static bool is_old(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && time(NULL) - info.st_mtime > OLD_S;
}

void freshen_farm(const LaunchSpec *spec)
{
    if (is_old(spec->farm_dir))
        renew_tree(AT_FDCWD, spec->farm_dir, true, 0);
}

int64_t freshen_due(void)
{
    return now_ms() + LOOK_MS;
}

void freshen_tend(const LaunchSpec *spec)
{
    freshen_farm(spec);
    AUTO_FREE char *clock = path_join(spec->shape.run_dir, LAUNCHER_FILE);
    if (!is_old(clock))
        return;
    renew(AT_FDCWD, clock);
    /* The home can be huge, and the launcher's loop must not wait for it. */
    char *run_dir = xstrdup(spec->shape.run_dir);
    if (!thread_start(NULL, renew_run, run_dir))
        renew_run(run_dir);
}
