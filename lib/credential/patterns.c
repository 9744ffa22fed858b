#include "credential/patterns.h"

#include <fnmatch.h>

#include "base/path.h"
#include "net/url.h"

/* The path as a server may read it, so that no other spelling gets past a pattern. */
static char *as_server_reads(const char *path)
{
    AUTO_BUF Buf decoded = percent_decoded(path, strlen(path));
    return path_tidy(decoded.data);
}

static bool matches_parts(const char *pattern, const char *path, int flags)
{
    if (*pattern == '/')
        return fnmatch(pattern, path, FNM_PATHNAME | flags) == 0;
    for (const char *slash = path; slash && *slash; slash = strchr(slash + 1, '/'))
        if (fnmatch(pattern, slash + 1, FNM_PATHNAME | flags) == 0)
            return true;
    return false;
}

bool methods_allow(const Strings *methods, const char *method, const char *path)
{
    FOR_EACH (entry, methods) {
        const char *rest = starts_with(*entry, method) ? *entry + strlen(method) : NULL;
        if (rest && (!*rest || (*rest == ':' && matches_parts(rest + 1, path, 0))))
            return true;
    }
    return false;
}

const char *paths_exclusion(const Strings *paths, const char *path)
{
    AUTO_FREE char *plain = as_server_reads(path);
    FOR_EACH (pattern, paths)
        if (**pattern == '!' && matches_parts(*pattern + 1, plain, FNM_LEADING_DIR | FNM_CASEFOLD))
            return *pattern;
    return NULL;
}

bool paths_allow(const Strings *paths, const char *path)
{
    bool has_list = false, is_listed = false;
    FOR_EACH (pattern, paths) {
        has_list |= **pattern != '!';
        is_listed |= **pattern != '!' && fnmatch(*pattern, path, 0) == 0;
    }
    return (is_listed || !has_list) && !paths_exclusion(paths, path);
}
