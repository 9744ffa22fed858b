#include "base/path.h"

#include <string.h>

#include "base/text.h"

char *path_join(const char *dir, const char *name)
{
    const size_t length = strlen(dir);
    char *path = xrealloc(NULL, length + strlen(name) + 2);
    char *end = stpcpy(path, dir);
    if (*name && (!length || dir[length - 1] != '/'))
        *end++ = '/';
    stpcpy(end, name);
    return path;
}

char *path_from(const char *base, const char *path)
{
    return *path == '/' ? xstrdup(path) : path_join(base, path);
}

char *path_tidy(const char *path)
{
    char *tidy = xmalloc(strlen(path) + 2), *end = tidy;
    for (const char *name = path; *(name += strspn(name, "/"));) {
        const size_t length = strcspn(name, "/");
        const bool is_dot = length == 1 && *name == '.';
        if (!is_dot && (end > tidy || *path == '/'))
            *end++ = '/';
        end = mempcpy(end, name, is_dot ? 0 : length);
        name += length;
    }
    if (end == tidy)
        *end = *path == '/' ? '/' : '.';
    return tidy;
}

bool path_within(const char *path, const char *dir)
{
    const size_t length = strlen(dir);
    return strncmp(path, dir, length) == 0 && (length == 1 || path[length] == '/' || path[length] == '\0');
}

bool path_beneath(const char *path, const char *dir)
{
    return path_within(path, dir) && !equal(path, dir);
}

bool within_any(const char *path, const Strings *dirs)
{
    FOR_EACH (dir, dirs)
        if (path_within(path, *dir))
            return true;
    return false;
}

const char *path_relative(const char *path, const char *dir)
{
    const char *rest = path + strlen(dir);
    return rest + (*rest == '/');
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return xstrdup(".");
    return xstrndup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_has_glob(const char *path)
{
    return strpbrk(path, "*?[") != NULL;
}

static int weight(char byte)
{
    return byte == '\0' ? 0 : byte == '/' ? 1 : (unsigned char)byte + 1;
}

int path_compare(const char *a, const char *b)
{
    for (; *a && *a == *b; b++)
        a++;
    return weight(*a) - weight(*b);
}

char *path_before_glob(const char *pattern)
{
    AUTO_FREE char *start = xstrndup(pattern, strcspn(pattern, "*?[") + 1);
    return path_has_glob(pattern) ? path_parent(start) : xstrdup(pattern);
}
