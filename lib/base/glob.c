#include "base/glob.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

static bool is_closed_to_owner(const char *dir)
{
    struct stat info;
    return errno == EACCES && stat(dir, &info) == 0 && info.st_uid == getuid();
}

static void expand_below(const char *dir, char *const *parts, bool for_block, Strings *paths)
{
    if (!*parts) {
        if (exists(dir) || (for_block && errno == EACCES))
            strings_add(paths, dir);
        return;
    }
    AUTO_STRINGS Strings names = {0};
    const bool is_pattern = path_has_glob(*parts);
    if (!is_pattern)
        strings_add(&names, *parts);
    else if (!list_dir(AT_FDCWD, dir, &names) && for_block &&
             (is_closed_to_owner(dir) || (errno == EACCES && !exists(dir))))
        strings_add(paths, dir);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = !is_pattern || name_matches(*parts, *name) ? path_join(dir, *name) : NULL;
        if (path)
            expand_below(path, parts + 1, for_block, paths);
    }
}

/* The name of a real directory on the way, such as the project, may contain wildcard characters. */
static void expand_below_literal(const char *pattern, bool for_block, Strings *paths)
{
    AUTO_FREE char *dir = path_parent(pattern);
    while (path_has_glob(dir) && !is_dir(dir)) {
        AUTO_FREE char *deeper = dir;
        dir = path_parent(deeper);
    }
    const char *rest = path_relative(pattern, dir);
    AUTO_STRINGS Strings parts = split(rest, "/");
    if (path_has_glob(dir) && path_has_glob(rest))
        expand_below(dir, parts.items, for_block, paths);
    else if (path_has_glob(dir))
        strings_add(paths, pattern);
}

static Strings expand(const char *pattern, bool for_block)
{
    Strings paths = {0};
    const bool is_pattern = path_has_glob(pattern), is_literal = !is_pattern || exists(pattern);
    AUTO_STRINGS Strings parts = split(is_pattern ? pattern : NULL, "/");
    if (is_literal)
        strings_add(&paths, pattern);
    /*
     * A jail could create a file named exactly like the pattern, to stop a block from matching other files. So a
     * block's pattern is always expanded.
     */
    if (is_pattern && (for_block || !is_literal)) {
        expand_below_literal(pattern, for_block, &paths);
        expand_below("/", parts.items, for_block, &paths);
    }
    return paths;
}

Strings expand_glob(const char *pattern)
{
    return expand(pattern, false);
}

Strings expand_block(const char *pattern)
{
    return expand(pattern, true);
}
