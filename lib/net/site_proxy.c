#include "net/site_proxy.h"

#include <stdlib.h>
#include <string.h>

#include "net/url.h"

enum { SOCKS_PORT = 1080 };

/* Gives what follows the scheme, or NULL for one that we do not speak. */
static const char *take_scheme(const char *url, SiteProxy *proxy)
{
    static const struct {
        const char *start;
        bool is_socks, wants_addresses;
    } schemes[] = {{"http://", false, false}, {"socks5://", true, true}, {"socks5h://", true, false}};
    for (size_t i = 0; i < COUNT(schemes); i++) {
        if (strncasecmp(url, schemes[i].start, strlen(schemes[i].start)) == 0) {
            *proxy = (SiteProxy){.is_socks = schemes[i].is_socks, .wants_addresses = schemes[i].wants_addresses};
            return url + strlen(schemes[i].start);
        }
    }
    return strstr(url, "://") ? NULL : url;
}

static bool take_socks_text(const char *start, const char *end, char out[SOCKS_TEXT_SIZE])
{
    AUTO_BUF Buf text = percent_decoded(start, (size_t)(end - start));
    buf_text(&text, "");
    if (text.size >= SOCKS_TEXT_SIZE || strlen(text.data) != text.size)
        return false;
    memcpy(out, text.data, text.size + 1);
    return true;
}

static bool take_login(const char *start, const char *end, SiteProxy *proxy, Error *error)
{
    const char *colon = memchr(start, ':', (size_t)(end - start));
    if (proxy->is_socks && !(take_socks_text(start, colon ? colon : end, proxy->user) &&
                             take_socks_text(colon ? colon + 1 : end, end, proxy->password)))
        return fail(error, "a SOCKS5 user name or password has at most 255 bytes, and no %%00");
    AUTO_BUF Buf login = percent_decoded(start, (size_t)(end - start));
    buf_text(&login, colon ? "" : ":");
    proxy->credentials = base64(login.data, login.size);
    return true;
}

bool site_proxy_parse(const char *url, SiteProxy *proxy, Error *error)
{
    *proxy = (SiteProxy){0};
    if (!(url = take_scheme(url, proxy)))
        return fail(error, "only an http://, socks5:// or socks5h:// proxy can be used");
    const char *at = strrchr(url, '@'), *host = at ? at + 1 : url;
    AUTO_FREE char *authority = xstrndup(host, strcspn(host, "/"));
    if (!target_parse(authority, &proxy->where)) {
        proxy->where.port = 0;
        return fail(error, "write it as SCHEME://HOST:PORT or SCHEME://USER:PASSWORD@HOST:PORT");
    }
    if (!proxy->where.port)
        proxy->where.port = proxy->is_socks ? SOCKS_PORT : HTTP_PORT;
    return !at || take_login(url, at, proxy, error);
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

bool site_proxy_is_skipped(const Strings *no_proxy, const Target *target)
{
    return equal(target->name, "localhost") || (target->has_address && address_is_loopback(target->address)) ||
           no_proxy_covers(no_proxy, target);
}
