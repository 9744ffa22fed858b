#include "resolver.h"

#include <fcntl.h>
#include <netdb.h>
#include <resolv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/thread.h"
#include "fiber.h"

enum { THREADS_MAX = 256, CACHED_MAX = 1024, FAILURE_CACHED_MS = 1000, RECORDS_MAX = 8192 };

/* The look-up's thread owns `resolved` and `message` until it has written the pointer to the `finished` pipe. */
typedef struct Lookup {
    char name[HOST_NAME_SIZE];
    uint16_t type;
    Addresses resolved;
    Buf message;
    bool done;
    int64_t expires;
    LIST(Fiber *) waiting;
    unsigned users;
    struct Lookup *next;
} Lookup;

static Lookup *lookups;
static unsigned running;
static int finished[2];

static void add_address(Addresses *resolved, Address address)
{
    size_t same_family = 0;
    for (size_t i = 0; i < resolved->count; i++) {
        if (address_equal(resolved->items[i], address))
            return;
        same_family += address_is_ipv4(resolved->items[i]) == address_is_ipv4(address);
    }
    if (same_family < ADDRESSES_MAX / 2)
        resolved->items[resolved->count++] = address;
}

static void note_completion(const char *name, const char *canonical, Addresses *resolved)
{
    char tidy[HOST_NAME_SIZE];
    if (canonical && host_name_tidy(canonical, strlen(canonical), "", tidy) && starts_with(tidy, name) &&
        tidy[strlen(name)] == '.')
        memcpy(resolved->completed, tidy, strlen(tidy) + 1);
}

static DnsCode find_addresses(Lookup *lookup)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_CANONNAME};
    struct addrinfo *found;
    const int result = getaddrinfo(lookup->name, NULL, &hints, &found);
    if (result != 0)
        return result == EAI_NONAME ? DNS_NO_SUCH_NAME : result == EAI_NODATA ? DNS_NO_ERROR : DNS_SERVER_FAILURE;
    note_completion(lookup->name, found->ai_canonname, &lookup->resolved);
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        add_address(&lookup->resolved, socket_address_host((const void *)each->ai_addr));
    freeaddrinfo(found);
    return DNS_NO_ERROR;
}

static DnsCode find_records(Lookup *lookup)
{
    unsigned char message[RECORDS_MAX];
    const int size = res_query(lookup->name, C_IN, lookup->type, message, sizeof message);
    if (size < 0)
        return h_errno == HOST_NOT_FOUND ? DNS_NO_SUCH_NAME : h_errno == NO_DATA ? DNS_NO_ERROR : DNS_SERVER_FAILURE;
    if (size >= RECORDS_MAX)
        return DNS_SERVER_FAILURE;
    buf_add(&lookup->message, message, (size_t)size);
    return DNS_NO_ERROR;
}

static void *look_up(void *argument)
{
    Lookup *lookup = argument;
    lookup->resolved.code = lookup->type == DNS_A ? find_addresses(lookup) : find_records(lookup);
    if (!write_all(finished[1], &argument, sizeof argument))
        die_errno("cannot report a look-up");
    return NULL;
}

static void collect(void *unused)
{
    (void)unused;
    if (!fiber_watch(finished[0]))
        die_errno("cannot wait for look-ups");
    for (;;) {
        Lookup *lookup;
        if (read(finished[0], &lookup, sizeof lookup) != sizeof lookup) {
            fiber_wait(NO_DEADLINE);
            continue;
        }
        running--;
        lookup->done = true;
        lookup->expires = now_ms() + (lookup->resolved.count ? DNS_TTL_S * 1000 : FAILURE_CACHED_MS);
        FOR_EACH (fiber, &lookup->waiting)
            fiber_wake(*fiber);
    }
}

void resolver_start(void)
{
    if (pipe2(finished, O_CLOEXEC | O_NONBLOCK) < 0 || !fiber_start(collect, NULL))
        die_errno("cannot start the resolver");
}

static bool start_thread(Lookup *lookup)
{
    const bool started = running < THREADS_MAX && thread_start(NULL, look_up, lookup);
    running += started;
    return started;
}

/* While searching, frees the entries that have expired or exceed the cache's size. */
static Lookup *find_cached(const char *name, uint16_t type)
{
    const int64_t now = now_ms();
    size_t kept = 0;
    for (Lookup **link = &lookups, *lookup; (lookup = *link);) {
        const bool stale = lookup->done && (lookup->expires <= now || kept >= CACHED_MAX);
        if (!stale && lookup->type == type && equal(lookup->name, name))
            return lookup;
        if (!stale || lookup->users) {
            kept++;
            link = &lookup->next;
            continue;
        }
        *link = lookup->next;
        buf_free(&lookup->message);
        free(lookup->waiting.items);
        free(lookup);
    }
    return NULL;
}

static Lookup *begin(const char *name, uint16_t type)
{
    AUTO_FREE Lookup *lookup = xmalloc(sizeof *lookup);
    memcpy(lookup->name, name, strnlen(name, sizeof lookup->name - 1));
    lookup->type = type;
    lookup->next = lookups;
    if (!start_thread(lookup))
        return NULL;
    return lookups = take_pointer(&lookup);
}

/* The result is valid only until the calling fiber next waits. */
static const Lookup *await(const char *name, uint16_t type, int64_t deadline)
{
    Lookup *lookup = find_cached(name, type);
    if (!lookup && !(lookup = begin(name, type)))
        return NULL;
    if (!lookup->done)
        PUSH(&lookup->waiting, fiber_self());
    lookup->users++;
    while (!lookup->done && fiber_wait(deadline))
        continue;
    lookup->users--;
    return lookup->done ? lookup : NULL;
}

void resolve_name(const char *name, int64_t deadline, Addresses *resolved)
{
    const Lookup *lookup = await(name, DNS_A, deadline);
    *resolved = lookup ? lookup->resolved : (Addresses){.code = DNS_SERVER_FAILURE};
}

DnsCode resolve_records(const char *name, uint16_t type, int64_t deadline, Buf *message)
{
    const Lookup *lookup = await(name, type, deadline);
    if (lookup && lookup->message.size)
        buf_add(message, lookup->message.data, lookup->message.size);
    return lookup ? lookup->resolved.code : DNS_SERVER_FAILURE;
}
