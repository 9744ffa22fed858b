#include "net/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "net/address.h"

Buf percent_decoded(const char *text, size_t length)
{
    Buf out = {0};
    buf_text(&out, "");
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

static void read_login(const char *start, const char *end, Url *url)
{
    const char *colon = memchr(start, ':', (size_t)(end - start));
    url->user = percent_decoded(start, (size_t)((colon ? colon : end) - start)).data;
    url->password = colon ? percent_decoded(colon + 1, (size_t)(end - colon - 1)).data : NULL;
}

bool url_parse(const char *text, Url *url)
{
    *url = (Url){.is_https = strncasecmp(text, "https://", strlen("https://")) == 0};
    if (!url->is_https && strncasecmp(text, "http://", strlen("http://")) != 0)
        return false;
    const char *start = strchr(text, '/') + 2, *end = start + strcspn(start, "/?#");
    const char *sign = memrchr(start, '@', (size_t)(end - start)), *host = sign ? sign + 1 : start;
    AUTO_FREE char *authority = xstrndup(host, (size_t)(end - host));
    char tidy[TARGET_TEXT_SIZE];
    Target target;
    if (!target_parse(authority, &target))
        return false;
    if (sign)
        read_login(start, sign, url);
    target.port = target.port == HTTPS_PORT ? 0 : target.port;
    url->host = xstrdup(target_text(&target, tidy));
    url->path = xstrndup(end, strcspn(end, "?#"));
    url->plain = format("%.*s%s", (int)(start - text), text, host);
    return true;
}

void url_free(Url *url)
{
    char *const parts[] = {url->user, url->password, url->host, url->path, url->plain};
    for (size_t i = 0; i < COUNT(parts); i++)
        free(parts[i]);
    *url = (Url){0};
}
