#include "paths/mounts.h"

#include <string.h>

#include "base/path.h"

static char *unescape(char *field)
{
    char *out = field;
    for (const char *in = field; *in; out++) {
        const bool octal = in[0] == '\\' && strspn(in + 1, "01234567") >= 3;
        *out = (char)(octal ? (in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0') : in[0]);
        in += octal ? 4 : 1;
    }
    *out = '\0';
    return field;
}

static void drop_last_at(Mounts *all, const char *point)
{
    size_t at = all->count;
    while (at && !equal(all->items[at - 1].point, point))
        at--;
    if (at)
        memmove(all->items + at - 1, all->items + at, (all->count-- - at) * sizeof *all->items);
}

Mounts mounts_parse(char *text, const char *drafted)
{
    Mounts all = {0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *fields[5];
        for (size_t i = 0; i < COUNT(fields); i++)
            fields[i] = strsep(&line, " ");
        if (line && *fields[3] == '/')
            PUSH(&all, (Mount){fields[2], unescape(fields[3]), unescape(fields[4]), strstr(line, "- autofs ")});
    }
    if (drafted)
        drop_last_at(&all, drafted);
    return all;
}

const Mount *mount_of(const Mounts *mounts, const char *path)
{
    const Mount *best = NULL;
    FOR_EACH (mount, mounts)
        if (path_within(path, mount->point) && (!best || path_within(mount->point, best->point)))
            best = mount;
    return best;
}

static void add_aliases(const Mounts *mounts, const Mount *own, const char *in_filesystem, Strings *aliases)
{
    FOR_EACH (other, mounts) {
        if (other == own || !equal(other->device, own->device))
            continue;
        AUTO_FREE char *alias = path_within(in_filesystem, other->root)
                                    ? path_join(other->point, path_relative(in_filesystem, other->root))
                                : path_within(other->root, in_filesystem) ? xstrdup(other->point)
                                                                          : NULL;
        if (alias && mount_of(mounts, alias) == other)
            strings_add_once(aliases, alias);
    }
}

Strings mount_aliases(const Mounts *mounts, const char *path)
{
    Strings aliases = {0};
    const Mount *own = mount_of(mounts, path);
    if (own) {
        AUTO_FREE char *in_filesystem = path_join(own->root, path_relative(path, own->point));
        add_aliases(mounts, own, in_filesystem, &aliases);
    }
    FOR_EACH (inner, mounts)
        if (path_beneath(inner->point, path))
            add_aliases(mounts, inner, inner->root, &aliases);
    return aliases;
}

const char *automount_within(const Mounts *mounts, const char *dir)
{
    FOR_EACH (mount, mounts)
        if (mount->is_automount && path_within(mount->point, dir) && mount_of(mounts, mount->point) == mount)
            return mount->point;
    return NULL;
}
