#include "credential/route.h"

#include <string.h>

#include "credential/patterns.h"
#include "net/rule.h"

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
    /* TRACE asks a server to send the request back. */
    return *path == '/' && paths_allow(&route->paths, path) && is_below(path, route->prefix) && !might_climb(path) &&
           (route->methods.count ? methods_allow(&route->methods, method, path)
                                 : strcasecmp(method, "TRACE") != 0 && strcasecmp(method, "CONNECT") != 0);
}

bool route_allows_at(const Route *route, const Target *host, const char *method, const char *target)
{
    Route there = *route;
    Target origin;
    if (!origin_target(route->origin, &origin) || !same_host(&origin, host))
        there.prefix = "";
    return route_allows(&there, method, target);
}

bool route_intercepts(const Route *route, const Target *host)
{
    return host_list_covers(&route->hosts, host);
}

void route_add_hosts(const Route *route, Strings *hosts)
{
    char text[TARGET_TEXT_SIZE];
    Target host;
    FOR_EACH (each, &route->hosts)
        strings_add_once(hosts, *each);
    FOR_EACH (url, &route->token_urls)
        if (origin_target(*url, &host))
            strings_add_once(hosts, target_text(&host, text));
}

bool route_is_token_url(const Route *route, const Target *host, const char *target)
{
    AUTO_FREE char *origin = target_origin(host, true);
    AUTO_FREE char *url = format("%s%.*s", origin, (int)strcspn(target, "?"), target);
    return strings_have(&route->token_urls, url);
}

bool origin_target(const char *origin, Target *target)
{
    const bool is_secure = starts_with(origin, "https://");
    if (!is_secure && !starts_with(origin, "http://"))
        return false;
    const char *start = strchr(origin, '/') + strlen("//");
    AUTO_FREE char *authority = xstrndup(start, strcspn(start, "/"));
    if (!target_parse(authority, target))
        return false;
    target->port = target->port ? target->port : is_secure ? HTTPS_PORT : HTTP_PORT;
    return true;
}

char *target_origin(const Target *target, bool is_secure)
{
    char text[TARGET_TEXT_SIZE];
    target_text(target, text);
    if (target->port == (is_secure ? HTTPS_PORT : HTTP_PORT))
        *strrchr(text, ':') = '\0';
    return format("%s://%s", is_secure ? "https" : "http", text);
}
