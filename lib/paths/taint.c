#include "paths/taint.h"

#include "base/path.h"

const char *link_beneath(const Resolved *path, const Strings *dirs)
{
    FOR_EACH (link, &path->links)
        FOR_EACH (dir, dirs)
            if (path_beneath(*link, *dir))
                return *link;
    return NULL;
}

const char *planted_link(const PathMap *map, const Resolved *path)
{
    return link_beneath(path, &map->tainted);
}

Taint path_taint(const PathMap *map, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(map, path);
    if (within_any(found.path, &map->tainted) || planted_link(map, &found))
        return TAINTED;
    const Strings *open = &map->tainted_for_now;
    return within_any(found.path, open) || link_beneath(&found, open) ? TAINTED_FOR_NOW : UNTAINTED;
}
