/* A repository can have many thousands of references and changed files, so they are kept in a search tree. */
#include <search.h>
#include <string.h>

#include "jailed_git.h"

typedef struct {
    const char *name, *text;
} Pair;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const Pair *)a)->name, ((const Pair *)b)->name);
}

const char *map_get(const Map *map, const char *name)
{
    Pair *const *found = tfind(&(Pair){.name = name}, &map->root, by_name);
    return found ? (*found)->text : "";
}

void map_set(Map *map, const char *name, const char *text)
{
    AUTO_FREE Pair *fresh = xmalloc(sizeof *fresh);
    fresh->name = name;
    Pair *const *found = tsearch(fresh, &map->root, by_name);
    if (!found)
        die("out of memory");
    if (*found == fresh) {
        strings_add(&map->names, name);
        fresh->name = map->names.items[map->names.count - 1];
        (void)take_pointer(&fresh);
    }
    (*found)->text = text;
}
