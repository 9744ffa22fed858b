#include "key.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/path.h"
#include "base/system.h"
#include "source.h"
#include "token.h"

/* A jail can provoke a 401 at will, so those run the command only RETRIES times at once, and then once in RETRY_MS. */
enum { MARGIN_MS = 60000, SOONEST_MS = 1000, RETRIES = 3, RETRY_MS = 30000 };

typedef struct {
    pthread_mutex_t lock;
    char *key; /* NULL until it is known */
    int64_t renew_at, expires_at;
    int64_t retries_paid_at;
    Error complaint; /* why a command of ours last gave no key, or empty */
} Kept;

static const Routes *all_routes;
static Kept *kept;

void keys_prepare(const Routes *routes)
{
    all_routes = routes;
    kept = xmalloc((routes->count + 1) * sizeof *kept);
    for (size_t i = 0; i < routes->count; i++)
        kept[i] = (Kept){.lock = PTHREAD_MUTEX_INITIALIZER};
}

/* A token also expires while the machine sleeps, which now_ms does not count. */
static int64_t elapsed_ms(void)
{
    return (int64_t)(read_clock(CLOCK_BOOTTIME) / 1000000);
}

static void fetch(const Route *route, Kept *place, bool was_refused)
{
    AUTO_FREE char *output = source_fetch((size_t)(route - all_routes->items), was_refused);
    const bool complains = starts_with(output, SOURCE_COMPLAINT);
    const char *reason = complains ? output + strlen(SOURCE_COMPLAINT) : "";
    fail(&place->complaint, "%.*s", (int)strcspn(reason, "\n"), reason);
    const Token token = token_parse(complains ? "" : output);
    if (!*token.key) {
        free(token.key);
        return;
    }
    const int64_t lifetime = token.lifetime_ms >= 0 ? token.lifetime_ms : (int64_t)route->lifetime_ms;
    const bool expires = token.lifetime_ms >= 0 || route->lifetime_ms;
    free(place->key);
    place->key = token.key;
    place->expires_at = expires ? elapsed_ms() + MAX(lifetime, SOONEST_MS) : NO_DEADLINE;
    place->renew_at = place->expires_at - (expires ? MIN(lifetime / 2, MARGIN_MS) : 0);
}

/* If the command fails, the earlier key serves until it expires. */
char *key_current(const Route *route, Error *error)
{
    if (*route->key)
        return trimmed(route->key, strcspn(route->key, "\r\n"));
    Kept *place = &kept[route - all_routes->items];
    pthread_mutex_lock(&place->lock);
    if (!place->key || elapsed_ms() >= place->renew_at)
        fetch(route, place, false);
    char *key = place->key && elapsed_ms() < place->expires_at ? xstrdup(place->key) : NULL;
    if (!key && *place->complaint.text)
        *error = place->complaint;
    else if (!key)
        fail(error,
             "the SOURCE_COMMAND of %s gave no key. The user may need to log in to %s outside the jail, and can run "
             "the command there to see why",
             route->name, path_name(route->command.items[0]));
    pthread_mutex_unlock(&place->lock);
    return key;
}

static bool take_retry(Kept *place)
{
    const int64_t now = elapsed_ms(), paid_at = MAX(place->retries_paid_at, now) + RETRY_MS;
    if (paid_at > now + (int64_t)RETRIES * RETRY_MS)
        return false;
    place->retries_paid_at = paid_at;
    return true;
}

char *key_instead_of(const Route *route, const char *refused)
{
    if (*route->key)
        return NULL;
    Kept *place = &kept[route - all_routes->items];
    pthread_mutex_lock(&place->lock);
    if (equal(place->key, refused) && take_retry(place))
        fetch(route, place, true);
    char *key = equal(place->key, refused) ? NULL : xstrdup(place->key);
    pthread_mutex_unlock(&place->lock);
    return key;
}
