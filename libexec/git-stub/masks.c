/* Finds the masks in the mount table, which follows them when a directory is renamed, and has those made late. */
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/path.h"
#include "paths/mounts.h"
#include "stub.h"

enum { TABLE_MAX = 64 * 1024 * 1024 };

static const Mounts *all_mounts(void)
{
    static Mounts all;
    static Buf table;
    if (!table.size && read_file(AT_FDCWD, "/proc/self/mountinfo", TABLE_MAX, &table) && table.size)
        all = mounts_parse(table.data, NULL);
    return &all;
}

static bool is_mask(const Mount *mount)
{
    static const char *const sources[] = {"*/shared/empty", "*/shared/closed", "*/firejail.ro.file",
                                          "*/firejail.ro.dir"};
    for (size_t i = 0; i < COUNT(sources); i++)
        if (name_matches(sources[i], mount->root))
            return true;
    struct statfs info;
    return equal(mount->root, "/") && !equal(mount->point, "/") && statfs(mount->point, &info) == 0 &&
           info.f_type == TMPFS_MAGIC && (info.f_flags & ST_RDONLY);
}

static bool is_fixed(const Mount *mount)
{
    struct statvfs info;
    return is_mask(mount) || (!strstr(mount->point, "/.git/") && !ends_with(mount->point, "/.git") &&
                              statvfs(mount->point, &info) == 0 && (info.f_flag & ST_RDONLY));
}

static Strings points_beneath(const char *dir, bool (*counts)(const Mount *mount))
{
    Strings points = {0};
    FOR_EACH (mount, all_mounts())
        if (path_beneath(mount->point, dir) && counts(mount))
            strings_add_once(&points, mount->point);
    return points;
}

Strings masks_beneath(const char *dir)
{
    return points_beneath(dir, is_mask);
}

Strings read_only_beneath(const char *dir)
{
    return points_beneath(dir, is_fixed);
}

bool is_masked(const char *path)
{
    const Mount *mount = mount_of(all_mounts(), path);
    return mount && is_mask(mount);
}

bool is_read_only(const char *path)
{
    const Mount *mount = mount_of(all_mounts(), path);
    return mount && is_fixed(mount);
}
