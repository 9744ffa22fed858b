#include "paths/host.h"

#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/glob.h"

enum { SETTINGS_SIZE_MAX = 1024 * 1024 };

static void read_info(PathRecord *record)
{
    record->problem = lstat(record->path, &record->info) < 0 ? errno : 0;
    char *target = !record->problem && S_ISLNK(record->info.st_mode) ? read_link(AT_FDCWD, record->path) : NULL;
    if (target)
        strings_take(&record->found, target);
}

static void read_from_host(PathRecord *record)
{
    if (record->question == PATH_INFO)
        read_info(record);
    else if (record->question == PATH_NAMES)
        record->problem = list_dir(AT_FDCWD, record->path, &record->found) ? 0 : errno;
    else
        record->found = (record->question == PATH_MATCHES ? expand_glob : expand_block)(record->path);
}

PathMap host_path_map(void)
{
    PathMap map = path_map(read_from_host);
    map.uid = getuid();
    return map;
}

PathMap host_path_map_like(const PathMap *sealed)
{
    PathMap map = *sealed;
    const PathMap fresh = host_path_map();
    map.slots = fresh.slots;
    map.read = fresh.read;
    return map;
}

void refuse_planted(const PathMap *map, const char *path)
{
    AUTO_FREE char *whole = absolute_path(path);
    AUTO_RESOLVED Resolved found = resolve(map, whole);
    const char *link = planted_link(map, &found);
    if (link)
        die("%s leads through the link %s, which a jail could have made; if you mean %s, name that", path, link,
            found.path);
}

char *read_unplanted(const PathMap *map, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(map, path);
    if (found.problem || !S_ISREG(found.info.st_mode) || planted_link(map, &found))
        return NULL;
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, found.path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    AUTO_BUF Buf text = {0};
    return fd >= 0 && read_all(fd, SETTINGS_SIZE_MAX, &text) ? buf_take(&text) : NULL;
}
