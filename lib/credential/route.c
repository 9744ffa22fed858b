#include "credential/route.h"

#include <fnmatch.h>
#include <string.h>

void routes_put(Buf *out, const Routes *routes)
{
    FOR_EACH (route, routes) {
        const char *const texts[] = {route->name,   route->stand_in, route->key,  route->origin,
                                     route->prefix, route->header,   route->proxy};
        for (size_t i = 0; i < COUNT(texts); i++)
            put_text(out, texts[i]);
        put_strings(out, &route->command);
        put_strings(out, &route->methods);
        put_strings(out, &route->paths);
    }
}

bool routes_get(const Buf *bytes, Routes *routes)
{
    Reader in = reader_of(bytes->data, bytes->size);
    while (in.left && !in.failed) {
        Route route = {0};
        const char **const texts[] = {&route.name,   &route.stand_in, &route.key,  &route.origin,
                                      &route.prefix, &route.header,   &route.proxy};
        for (size_t i = 0; i < COUNT(texts); i++)
            *texts[i] = get_text(&in);
        route.command = get_strings(&in);
        route.methods = get_strings(&in);
        route.paths = get_strings(&in);
        PUSH(routes, route);
    }
    return reader_done(&in) && routes->count;
}

/* A repository is named with and without its ending. */
static bool is_below(const char *path, const char *prefix)
{
    if (!starts_with(path, prefix))
        return false;
    const char *rest = path + strlen(prefix);
    return !*rest || *rest == '/' || ends_with(prefix, "/") || starts_with(rest, ".git/");
}

/* Servers differ in how they decode and tidy a path, so whatever might climb out of the prefix is refused. */
static bool might_climb(const char *path)
{
    return strstr(path, "/..") || strpbrk(path, "\\;#") || strcasestr(path, "%2e") || strcasestr(path, "%5c") ||
           strcasestr(path, "%25") || strcasestr(path, "%2f..");
}

bool route_allows(const Route *route, const char *method, const char *target)
{
    AUTO_FREE char *path = xstrndup(target, strcspn(target, "?"));
    bool listed = !route->paths.count;
    FOR_EACH (pattern, &route->paths)
        listed |= fnmatch(*pattern, path, 0) == 0;
    /* TRACE asks a server to send the request back. */
    return *path == '/' && listed && is_below(path, route->prefix) && !might_climb(path) &&
           (route->methods.count ? strings_have(&route->methods, method)
                                 : strcasecmp(method, "TRACE") != 0 && strcasecmp(method, "CONNECT") != 0);
}

bool origin_target(const char *origin, Target *target)
{
    const bool is_secure = starts_with(origin, "https://");
    if ((!is_secure && !starts_with(origin, "http://")) || !target_parse(strchr(origin, '/') + 2, target))
        return false;
    target->port = target->port ? target->port : is_secure ? 443 : 80;
    return true;
}
