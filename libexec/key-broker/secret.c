#include "secret.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "net/site_proxy.h"

enum { COMMAND_MS = 60000, KEY_MAX = 64 * 1024, SHORTEST_SCRUBBED = 8 };

/* What it prints on stderr might hold the key, and is dropped. */
static char *run_source(const Route *route)
{
    AUTO_CLOSE const int output = memory_file("", 0);
    AUTO_BUF Buf text = {0};
    const pid_t pid = spawn(&(Spawn){.argv = route->command.items,
                                     .env = environ,
                                     .fds = (const int[]){-1, output},
                                     .fd_count = 2,
                                     .own_session = true});
    if (pid < 0 || wait_or_kill(pid, now_ms() + COMMAND_MS) != 0 || lseek(output, 0, SEEK_SET) < 0 ||
        !read_all(output, KEY_MAX, &text))
        return NULL;
    return trimmed(text.data, strcspn(text.data, "\r\n"));
}

static bool fill(const Route *route, Secret *secret, Error *error)
{
    AUTO_FREE char *key = *route->key ? trimmed(route->key, strcspn(route->key, "\r\n")) : run_source(route);
    if (!key || !*key)
        return fail(error, "the SOURCE_COMMAND of %s gave no key; the user should run it by hand to see why",
                    route->name);
    AUTO_FREE char *login = format("%s%s", strchr(key, ':') ? "" : "x-access-token:", key);
    AUTO_FREE char *basic = base64(login, strlen(login));
    AUTO_FREE char *half_done = replaced(route->header, "{basic}", basic);
    secret->header = replaced(half_done, "{key}", key);
    /* Local servers take any word for a key, and blotting such a one out would spoil their answers. */
    if (strlen(key) >= SHORTEST_SCRUBBED)
        STRINGS_ADD(&secret->spellings, key, basic);
    /* A site proxy may quote the request in its own answers. */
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
    Secret *secret = &all[route - routes->items];
    const bool known = secret->header || fill(route, secret, error);
    pthread_mutex_unlock(&lock);
    return known ? secret : NULL;
}

/* What is held back does not depend on the key's letters, or the size of each part would give them away. */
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
