/*
 * Keeps slow clients from occupying every connection. libmicrohttpd's own timeout restarts with each byte, so each
 * request gets a deadline here. When too many connections have presented no key, the oldest of them is closed.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/system.h"
#include "http.h"

enum { SPARE_CONNECTIONS = 256, REQUEST_MS = 10000, BODY_BYTES_PER_MS = 16 };

typedef struct {
    int socket;
    int64_t deadline;
    bool has_key; /* its current request has a valid key */
    bool is_cut;
} Peer;

static LIST(Peer *) peers;
static uint64_t keyless_max;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

unsigned connections_start(void)
{
    const uint64_t usual = settings.concurrency + settings.queue + SPARE_CONNECTIONS;
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) < 0)
        die_errno("cannot read the limit on open files");
    keyless_max = MIN(usual, descriptors.rlim_cur / 2);
    return (unsigned)(usual + keyless_max);
}

/*
 * The connection's own thread then sees end of file. The descriptor stays valid until on_connection removes the peer.
 */
static void cut(Peer *peer)
{
    peer->is_cut = true;
    (void)shutdown(peer->socket, SHUT_RDWR);
}

static void make_room(void)
{
    Peer *oldest = NULL;
    uint64_t keyless = 0;
    FOR_EACH (peer, &peers) {
        if ((*peer)->has_key || (*peer)->is_cut)
            continue;
        keyless++;
        if (!oldest || (*peer)->deadline < oldest->deadline)
            oldest = *peer;
    }
    if (oldest && keyless >= keyless_max)
        cut(oldest);
}

static Peer *add_peer(struct MHD_Connection *connection)
{
    Peer *peer = xmalloc(sizeof *peer);
    *peer = (Peer){.socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                   .deadline = now_ms() + REQUEST_MS};
    make_room();
    PUSH(&peers, peer);
    return peer;
}

static void remove_peer(Peer *gone)
{
    size_t kept = 0;
    FOR_EACH (peer, &peers)
        if (*peer != gone)
            peers.items[kept++] = *peer;
    peers.count = kept;
    free(gone);
}

void on_connection(void *unused, struct MHD_Connection *connection, void **state,
                   enum MHD_ConnectionNotificationCode event)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *state = add_peer(connection);
    else
        remove_peer(*state);
    pthread_mutex_unlock(&lock);
}

static void set_state(const Call *call, bool has_key, int64_t deadline)
{
    Peer *peer = MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    pthread_mutex_lock(&lock);
    if (!has_key && peer->has_key)
        make_room();
    peer->has_key = has_key;
    peer->deadline = deadline;
    pthread_mutex_unlock(&lock);
}

void connection_await_body(const Call *call)
{
    if (call->client)
        set_state(call, true, call->began + REQUEST_MS + (int64_t)call->body.size / BODY_BYTES_PER_MS);
}

void connection_await_answer(const Call *call)
{
    if (call->client)
        set_state(call, true, NO_DEADLINE);
}

void connection_await_head(const Call *call)
{
    set_state(call, false, now_ms() + REQUEST_MS);
}

void connections_cut_late(void)
{
    pthread_mutex_lock(&lock);
    const int64_t now = now_ms();
    FOR_EACH (peer, &peers)
        if ((*peer)->deadline <= now)
            cut(*peer);
    pthread_mutex_unlock(&lock);
}
