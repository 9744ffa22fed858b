#include "paths/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"

enum { LINKS_MAX = 40, SLOTS = 1021 };

PathMap path_map(void (*read)(PathRecord *record))
{
    return (PathMap){.slots = xmalloc(SLOTS * sizeof(PathRecord *)), .read = read};
}

static void take_for_absent(PathRecord *record)
{
    record->problem = ENOENT;
}

void path_map_omit(const PathMap *map, const char *path)
{
    PathMap same_records = *map;
    same_records.read = take_for_absent;
    path_ask(&same_records, PATH_INFO, path);
}

const PathMap *path_map_lenient(const PathMap *sealed)
{
    PathMap *lenient = memcpy(xmalloc(sizeof *sealed), sealed, sizeof *sealed);
    lenient->slots = memcpy(xmalloc(SLOTS * sizeof(PathRecord *)), (void *)sealed->slots, SLOTS * sizeof(PathRecord *));
    lenient->read = take_for_absent;
    return lenient;
}

static PathRecord **slot_for(const PathMap *map, const char *path, size_t length)
{
    return &map->slots[hash_bytes(HASH_START, path, length) % SLOTS];
}

static const PathRecord *recall(const PathMap *map, PathQuestion question, const char *path, size_t length)
{
    const PathRecord *record = *slot_for(map, path, length);
    while (record && (record->question != question || strncmp(record->path, path, length) != 0 || record->path[length]))
        record = record->next;
    return record;
}

const PathRecord *path_ask(const PathMap *map, PathQuestion question, const char *path)
{
    const size_t length = strlen(path);
    const PathRecord *known = recall(map, question, path, length);
    if (known)
        return known;
    if (!map->read)
        die("%s was not looked up before planning, which is a bug in agent-sandbox; please report it", path);
    PathRecord *record = xmalloc(sizeof *record + length + 1), **slot = slot_for(map, path, length);
    *record = (PathRecord){.next = *slot, .question = question};
    memcpy(record->path, path, length + 1);
    map->read(record);
    return *slot = record;
}

static void walk(const PathMap *map, Resolved *at, const char *path);

static void follow(const PathMap *map, Resolved *at, const PathRecord *link)
{
    strings_add(&at->links, link->path);
    if (link->found.count && at->links.count <= LINKS_MAX)
        walk(map, at, link->found.items[0]);
    else
        at->problem = ELOOP;
}

static const PathRecord *look_up(const PathMap *map, Resolved *at, const char *path)
{
    const PathRecord *record = path_ask(map, PATH_INFO, path);
    at->problem = record->problem;
    if (!record->problem)
        at->info = record->info;
    return record;
}

static void step(const PathMap *map, Resolved *at, const char *name)
{
    AUTO_FREE char *next = equal(name, "..") ? path_parent(at->path) : path_join(at->path, name);
    const PathRecord *record = at->problem ? NULL : look_up(map, at, next);
    if (record && !at->problem && S_ISLNK(at->info.st_mode)) {
        follow(map, at, record);
        return;
    }
    if (!at->problem || at->reached > strlen(next))
        at->reached = strlen(next);
    free(at->path);
    at->path = take_pointer(&next);
}

static void walk(const PathMap *map, Resolved *at, const char *path)
{
    if (*path == '/') {
        free(at->path);
        at->path = xstrdup("/");
        at->reached = 1;
    }
    AUTO_FREE char *names = xstrdup(path);
    for (char *rest = names, *name; (name = strsep(&rest, "/"));)
        if (*name && !equal(name, "."))
            step(map, at, name);
}

/* The deepest directory on the way that is already known, else the root. No record's path has a link above it. */
static Resolved known_start(const PathMap *map, const char *path, const char **rest)
{
    *rest = path;
    for (const char *end = path + strlen(path); (end = memrchr(path, '/', (size_t)(end - path))) && end > path;) {
        const PathRecord *known = recall(map, PATH_INFO, path, (size_t)(end - path));
        if (known && !known->problem && S_ISDIR(known->info.st_mode)) {
            *rest = end + strspn(end, "/");
            return (Resolved){.path = xstrdup(known->path), .reached = (size_t)(end - path), .info = known->info};
        }
    }
    return (Resolved){.path = xstrdup("/"), .reached = 1};
}

Resolved resolve(const PathMap *map, const char *path)
{
    const char *rest;
    Resolved at = known_start(map, path, &rest);
    walk(map, &at, rest);
    /* After a link to "." or "/", `info` is still that of the link. */
    if (!at.problem && (S_ISLNK(at.info.st_mode) || !at.info.st_mode))
        look_up(map, &at, at.path);
    return at;
}

void resolved_free(Resolved *resolved)
{
    free(resolved->path);
    strings_free(&resolved->links);
}

char *resolve_path(const PathMap *map, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(map, path);
    return take_pointer(&found.path);
}

char *resolve_real(const PathMap *map, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(map, path);
    return found.problem ? NULL : take_pointer(&found.path);
}

mode_t path_type(const PathMap *map, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(map, path);
    return found.problem ? 0 : found.info.st_mode & S_IFMT;
}

mode_t path_own_type(const PathMap *map, const char *path)
{
    const mode_t type = path_type(map, path);
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *dir = resolve_real(map, parent);
    AUTO_FREE char *own = dir ? path_join(dir, path_name(path)) : NULL;
    const PathRecord *record = own ? recall(map, PATH_INFO, own, strlen(own)) : NULL;
    return record && !record->problem ? record->info.st_mode & S_IFMT : type;
}

Strings path_matches(const PathMap *map, const char *pattern, bool for_block)
{
    Strings paths = {0};
    if (path_has_glob(pattern))
        strings_add_all(&paths, path_ask(map, for_block ? PATH_BLOCK_MATCHES : PATH_MATCHES, pattern)->found.items);
    else
        strings_add(&paths, pattern);
    return paths;
}
