#include "paths/mounts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"

typedef struct {
    const char *device, *root, *point;
    bool is_automount;
} Mount;
typedef LIST(Mount) Mounts;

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

static const char *drafted;

void mount_aliases_see_through(const char *project)
{
    drafted = project;
}

static void drop_draft(Mounts *all)
{
    size_t at = all->count;
    while (drafted && at && !equal(all->items[at - 1].point, drafted))
        at--;
    if (drafted && at)
        memmove(all->items + at - 1, all->items + at, (all->count-- - at) * sizeof *all->items);
}

static const Mounts *mounts(void)
{
    static Mounts all;
    static char *text;
    if (text)
        return &all;
    text = read_text(AT_FDCWD, "/proc/self/mountinfo");
    if (!text)
        die_errno("cannot read /proc/self/mountinfo");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *fields[5];
        for (size_t i = 0; i < COUNT(fields); i++)
            fields[i] = strsep(&line, " ");
        if (line && *fields[3] == '/')
            PUSH(&all, (Mount){fields[2], unescape(fields[3]), unescape(fields[4]), strstr(line, "- autofs ")});
    }
    drop_draft(&all);
    return &all;
}

static const Mount *mount_of(const char *path)
{
    const Mount *best = NULL;
    FOR_EACH (mount, mounts())
        if (path_within(path, mount->point) && (!best || path_within(mount->point, best->point)))
            best = mount;
    return best;
}

static void add_aliases(const Mount *own, const char *in_filesystem, Strings *aliases)
{
    FOR_EACH (other, mounts()) {
        if (other == own || !equal(other->device, own->device))
            continue;
        AUTO_FREE char *alias = path_within(in_filesystem, other->root)
                                    ? path_join(other->point, path_relative(in_filesystem, other->root))
                                : path_within(other->root, in_filesystem) ? xstrdup(other->point)
                                                                          : NULL;
        if (alias && mount_of(alias) == other)
            strings_add_once(aliases, alias);
    }
}

Strings mount_aliases(const char *path)
{
    Strings aliases = {0};
    const Mount *own = mount_of(path);
    if (own) {
        AUTO_FREE char *in_filesystem = path_join(own->root, path_relative(path, own->point));
        add_aliases(own, in_filesystem, &aliases);
    }
    FOR_EACH (inner, mounts())
        if (path_beneath(inner->point, path))
            add_aliases(inner, inner->root, &aliases);
    return aliases;
}

const char *automount_within(const char *dir)
{
    FOR_EACH (mount, mounts())
        if (mount->is_automount && path_within(mount->point, dir) && mount_of(mount->point) == mount)
            return mount->point;
    return NULL;
}
