#include "secret.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "net/site_proxy.h"
#include "source.h"

enum { SHORTEST_SCRUBBED = 8 };

static bool fill(const Route *route, size_t index, Secret *secret, Error *error)
{
    AUTO_FREE char *key = *route->key ? trimmed(route->key, strcspn(route->key, "\r\n")) : source_fetch(index);
    if (!*key)
        return fail(error, "the SOURCE_COMMAND of %s gave no key; the user should run it by hand to see why",
                    route->name);
    AUTO_FREE char *login = format("%s%s", strchr(key, ':') ? "" : "x-access-token:", key);
    AUTO_FREE char *basic = base64(login, strlen(login));
    AUTO_FREE char *half_done = replaced(route->header, "{basic}", basic);
    secret->header = replaced(half_done, "{key}", key);
    /* Local model servers accept any word as a key. Scrubbing a short word would corrupt their answers. */
    if (strlen(key) >= SHORTEST_SCRUBBED)
        STRINGS_ADD(&secret->spellings, key, basic);
    /* A site proxy's error page may quote our request, including the proxy's password. */
    SiteProxy proxy = {0};
    if (*route->proxy && site_proxy_parse(route->proxy, &proxy, error) && proxy.credentials)
        strings_take(&secret->spellings, proxy.credentials);
    return true;
}

const Secret *secret_of(const Routes *routes, const Route *route, Error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static Secret *all;
    pthread_mutex_lock(&lock);
    all = all ? all : xmalloc(routes->count * sizeof *all);
    const size_t index = (size_t)(route - routes->items);
    Secret *secret = &all[index];
    const bool known = secret->header || fill(route, index, secret, error);
    pthread_mutex_unlock(&lock);
    return known ? secret : NULL;
}

/*
 * The number of bytes held back must not depend on the key's characters. Otherwise the jail could have guesses echoed,
 * and learn the key from the sizes of the chunks that it receives.
 */
size_t secret_scrub(const Secret *secret, Buf *bytes)
{
    char *const end = bytes->data + bytes->size;
    size_t longest = 0, doubtful = 0;
    FOR_EACH (spelling, &secret->spellings) {
        const size_t length = strlen(*spelling);
        for (char *at = bytes->data; (at = memmem(at, (size_t)(end - at), *spelling, length)); at += length)
            memset(at, '*', length);
        longest = MAX(longest, length);
    }
    while (doubtful + 1 < longest && doubtful < bytes->size && *(end - doubtful - 1) != '\n' &&
           *(end - doubtful - 1) != '\r')
        doubtful++;
    return doubtful;
}
