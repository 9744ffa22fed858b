#include "paths/map.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"

enum { LINKS_MAX = 40, SLOTS = 1021 };

typedef struct {
    int problem;
    struct stat info;
    char path[]; /* no link lies on the way to it */
} Lookup;

/* A slot keeps the last name that fell on it. */
static Lookup **remembered;

void resolve_remember(bool on)
{
    for (size_t i = 0; remembered && i < SLOTS; i++)
        free(remembered[i]);
    free((void *)remembered);
    remembered = on ? xmalloc(SLOTS * sizeof(Lookup *)) : NULL;
}

static Lookup **slot_for(const char *path, size_t length)
{
    return &remembered[hash_bytes(HASH_START, path, length) % SLOTS];
}

static const Lookup *recall(const char *path, size_t length)
{
    const Lookup *known = remembered ? *slot_for(path, length) : NULL;
    return known && strncmp(known->path, path, length) == 0 && !known->path[length] ? known : NULL;
}

/* 0 or an errno. */
static int look_up(const char *path, struct stat *info)
{
    const size_t length = strlen(path);
    const Lookup *known = recall(path, length);
    if (known) {
        *info = known->problem ? *info : known->info;
        return known->problem;
    }
    const int problem = lstat(path, info) < 0 ? errno : 0;
    if (remembered) {
        Lookup **slot = slot_for(path, length);
        *slot = xrealloc(*slot, sizeof **slot + length + 1);
        **slot = (Lookup){problem, *info};
        memcpy((*slot)->path, path, length + 1);
    }
    return problem;
}

static void walk(Resolved *at, const char *path);

static void follow(Resolved *at, char *link)
{
    AUTO_FREE char *target = read_link(AT_FDCWD, link);
    strings_take(&at->links, link);
    if (target && at->links.count <= LINKS_MAX)
        walk(at, target);
    else
        at->problem = ELOOP;
}

static void step(Resolved *at, const char *name)
{
    char *next = equal(name, "..") ? path_parent(at->path) : path_join(at->path, name);
    if (!at->problem)
        at->problem = look_up(next, &at->info);
    if (!at->problem && S_ISLNK(at->info.st_mode)) {
        follow(at, next);
        return;
    }
    free(at->path);
    at->path = next;
    if (!at->problem || at->reached > strlen(next))
        at->reached = strlen(next);
}

static void walk(Resolved *at, const char *path)
{
    if (*path == '/') {
        free(at->path);
        at->path = xstrdup("/");
        at->reached = 1;
    }
    AUTO_STRINGS Strings names = split(path, "/");
    FOR_EACH (name, &names)
        if (!equal(*name, "."))
            step(at, *name);
}

/* The deepest directory on the way that is already known, else the root. */
static Resolved known_start(const char *path, const char **rest)
{
    *rest = path;
    for (const char *end = path + strlen(path); (end = memrchr(path, '/', (size_t)(end - path))) && end > path;) {
        const Lookup *known = recall(path, (size_t)(end - path));
        if (known && !known->problem && S_ISDIR(known->info.st_mode)) {
            *rest = end + strspn(end, "/");
            return (Resolved){.path = xstrdup(known->path), .reached = (size_t)(end - path), .info = known->info};
        }
    }
    return (Resolved){.path = xstrdup("/"), .reached = 1};
}

Resolved resolve(const char *path)
{
    const char *rest;
    Resolved at = known_start(path, &rest);
    walk(&at, rest);
    /* After a link to "." or "/", what was last looked at is the link. */
    if (!at.problem && (S_ISLNK(at.info.st_mode) || !at.info.st_mode) && lstat(at.path, &at.info) < 0)
        at.problem = errno;
    return at;
}

char *resolve_real(const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    return found.problem ? NULL : take_pointer(&found.path);
}

void resolved_free(Resolved *resolved)
{
    free(resolved->path);
    strings_free(&resolved->links);
}

const char *link_beneath(const Resolved *resolved, const Strings *dirs)
{
    FOR_EACH (link, &resolved->links)
        FOR_EACH (dir, dirs)
            if (path_beneath(*link, *dir))
                return *link;
    return NULL;
}
