#include "net/site_proxy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PORT = 80 };

static Buf percent_decoded(const char *text, size_t length)
{
    Buf out = {0};
    for (size_t i = 0; i < length; i++) {
        char c = text[i];
        if (c == '%' && i + 2 < length && isxdigit((uint8_t)text[i + 1]) && isxdigit((uint8_t)text[i + 2])) {
            c = (char)strtoul((char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        buf_add(&out, &c, 1);
    }
    return out;
}

bool site_proxy_parse(const char *url, SiteProxy *proxy, Error *error)
{
    *proxy = (SiteProxy){0};
    if (strncasecmp(url, "http://", strlen("http://")) == 0)
        url += strlen("http://");
    else if (strstr(url, "://"))
        return fail(error, "only an http:// proxy can be used");
    const char *at = strrchr(url, '@'), *host = at ? at + 1 : url;
    AUTO_FREE char *authority = xstrndup(host, strcspn(host, "/"));
    if (!target_parse(authority, &proxy->where)) {
        proxy->where.port = 0;
        return fail(error, "write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT");
    }
    if (!proxy->where.port)
        proxy->where.port = DEFAULT_PORT;
    if (at) {
        AUTO_BUF Buf login = percent_decoded(url, at - url);
        if (!memchr(url, ':', at - url))
            buf_text(&login, ":");
        proxy->credentials = base64(login.data, login.size);
    }
    return true;
}

static bool entry_covers(const char *entry, const Target *target)
{
    NetPattern pattern;
    Error error;
    if (!net_pattern_parse(entry + (*entry == '.'), false, &pattern, &error))
        return false;
    AUTO_FREE char *name = pattern.name;
    AUTO_FREE char *ending = pattern.kind == MATCH_NAME ? format(".%s", name) : NULL;
    return (!pattern.port || pattern.port == target->port) &&
           (net_pattern_covers(&pattern, target) || (ending && ends_with(target->name, ending)));
}

bool no_proxy_covers(const Strings *list, const Target *target)
{
    FOR_EACH (entry, list)
        if (entry_covers(*entry, target))
            return true;
    return false;
}
