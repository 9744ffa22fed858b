#include "paths/taint.h"

#include <string.h>

#include "base/path.h"

const char *link_beneath(const Resolved *path, const Strings *dirs)
{
    FOR_EACH (link, &path->links)
        FOR_EACH (dir, dirs)
            if (path_beneath(*link, *dir))
                return *link;
    return NULL;
}

static bool is_own_link(const PathMap *map, const char *link)
{
    const Strings *target = &path_ask(map, PATH_INFO, link)->found;
    AUTO_FREE char *pair = target->count ? format("%s\n%s", link, target->items[0]) : NULL;
    return pair && !strchr(link, '\n') && strings_have(&map->own_links, pair);
}

const char *planted_link(const PathMap *map, const Resolved *path)
{
    FOR_EACH (link, &path->links)
        FOR_EACH (dir, &map->tainted)
            if (path_beneath(*link, *dir) && !(map->own_links.count && is_own_link(map, *link)))
                return *link;
    return NULL;
}

Taint path_taint(const PathMap *map, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(map, path);
    if (within_any(found.path, &map->tainted) || link_beneath(&found, &map->tainted))
        return TAINTED;
    const Strings *open = &map->tainted_for_now;
    return within_any(found.path, open) || link_beneath(&found, open) ? TAINTED_FOR_NOW : UNTAINTED;
}

/* Quotes are dropped, so that "$HOME"/x stays one word. */
Strings shell_command_words(const char *command)
{
    AUTO_STRINGS Strings pieces = split(command, "\"'");
    AUTO_FREE char *bare = strings_join(&pieces, "");
    return split(bare, " \t\n!=;|&()<>`");
}

char *word_as_path(const char *home, const char *dir, const char *word)
{
    static const char *const homes[] = {"~/", "$HOME/", "${HOME}/", "%d/"};
    for (size_t i = 0; i < COUNT(homes); i++)
        if (starts_with(word, homes[i]))
            return path_join(home, word + strlen(homes[i]));
    return path_from(dir, word);
}

char *tainted_in_command(const PathMap *map, const char *home, const char *command)
{
    AUTO_STRINGS Strings words = shell_command_words(command);
    FOR_EACH (word, &words) {
        AUTO_FREE char *path = strchr(*word, '/') ? word_as_path(home, "/", *word) : NULL;
        if (path && path_taint(map, path))
            return take_pointer(&path);
    }
    return NULL;
}
