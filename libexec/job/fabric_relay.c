/* Relays the fabric's connections, with one thread for each direction. */
#include "fabric.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/wire.h"

/* JAIL_IPV4 as text. */
#define JAIL_ADDRESS "198.18.0.1"

/* SO_ORIGINAL_DST, from a kernel header that clashes with libc's. */
enum { ORIGINAL_DESTINATION = 80 };
enum { CONNECTIONS_MAX = 8192, CHUNK_BYTES = 128 * 1024 };
enum { GREETING_SECONDS = 10, DRAIN_MS = 2000, PAUSE_MS = 2 };

/*
 * With this key a PMIx client can ask its server, which runs outside the jail, to delete files when the job ends. The
 * relay corrupts the key wherever it appears in what the jail sends.
 */
static const char cleanup_key[] = "pmix.reg.cleanup";

typedef struct {
    int from, to;
    bool guarded;
} Flow;

typedef struct {
    const Fabric *fabric;
    const RelayListener *listener;
    int connection;
} Accepted;

/* `emptied` counts the open connections that have already forwarded everything that the jail sent. */
static _Atomic int open_connections, emptied;

/*
 * `matched` carries a partial match over to the next chunk. Restarting at the first letter after a mismatch misses
 * nothing, because "p" occurs only at the start and the end of the key.
 */
static void corrupt_cleanup_key(char *bytes, size_t size, size_t *matched)
{
    for (size_t i = 0; i < size; i++) {
        *matched = bytes[i] == cleanup_key[*matched] ? *matched + 1 : bytes[i] == cleanup_key[0];
        if (*matched == strlen(cleanup_key)) {
            bytes[i] = '-';
            *matched = 0;
        }
    }
}

static void *flow(void *argument)
{
    const Flow *way = argument;
    AUTO_FREE char *chunk = xmalloc(CHUNK_BYTES);
    size_t matched = 0;
    ssize_t got;
    while ((got = TEMP_FAILURE_RETRY(read(way->from, chunk, CHUNK_BYTES))) > 0) {
        if (way->guarded)
            corrupt_cleanup_key(chunk, (size_t)got, &matched);
        if (!write_all(way->to, chunk, (size_t)got))
            break;
    }
    shutdown(way->to, got < 0 ? SHUT_RDWR : SHUT_WR);
    return NULL;
}

static bool set_timeouts(int socket, int seconds)
{
    const struct timeval limit = {.tv_sec = seconds};
    return setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
           setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0;
}

static void join(int jail, int other, bool guarded)
{
    pthread_t inward;
    Flow in = {other, jail, false}, out = {jail, other, guarded};
    if (!set_timeouts(jail, 0) || !set_timeouts(other, 0) || !thread_start(&inward, flow, &in))
        return;
    flow(&out);
    emptied++;
    pthread_join(inward, NULL);
    emptied--;
}

/* Compares in constant time, so that another user of the cluster cannot guess the secret from timing. */
static bool is_secret(const uint8_t *heard, const char *secret)
{
    unsigned difference = 0;
    for (size_t i = 0; i < SECRET_SIZE; i++)
        difference |= heard[i] ^ (uint8_t)secret[i];
    return difference == 0;
}

static bool read_exactly(int socket, uint8_t *bytes, size_t size)
{
    return recv(socket, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static int dial(const char *host, const char *port)
{
    struct addrinfo *found;
    if (getaddrinfo(host, port, &(struct addrinfo){.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, &found) != 0)
        return -1;
    AUTO_CLOSE int peer = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool connected =
        peer >= 0 && set_timeouts(peer, GREETING_SECONDS) && connect(peer, found->ai_addr, found->ai_addrlen) == 0;
    freeaddrinfo(found);
    return connected ? take_fd(&peer) : -1;
}

/* A contact file is "HOST PORT CALL REPLY". The peer replies only if something in its jail listens on `port`. */
static int connect_to_peer(const Fabric *fabric, const char *path, uint16_t port)
{
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    AUTO_STRINGS Strings contact = split(text, " \n");
    if (contact.count != 4 || strlen(contact.items[3]) != SECRET_SIZE)
        return -1;
    AUTO_BUF Buf greeting = {0};
    buf_text(&greeting, contact.items[2]);
    put_u32(&greeting, fabric->node);
    put_u32(&greeting, port);
    uint8_t reply[SECRET_SIZE];
    AUTO_CLOSE int peer = dial(contact.items[0], contact.items[1]);
    const bool known = peer >= 0 && write_all(peer, greeting.data, greeting.size) &&
                       read_exactly(peer, reply, sizeof reply) && is_secret(reply, contact.items[3]);
    return known ? take_fd(&peer) : -1;
}

/* A node may run several of the job's jails. Those of our own step are tried first. */
static int find_listener(const Fabric *fabric, uint32_t node, uint16_t port)
{
    AUTO_STRINGS Strings contacts = {0};
    AUTO_FREE char *on_node = format("%u.", node);
    AUTO_FREE char *in_step = format("%u.%s.", node, fabric->step);
    int peer = -1;
    list_dir(AT_FDCWD, fabric->registry, &contacts);
    for (int same_step = 1; same_step >= 0; same_step--)
        FOR_EACH (name, &contacts) {
            AUTO_FREE char *path = path_join(fabric->registry, *name);
            if (peer < 0 && starts_with(*name, on_node) && starts_with(*name, in_step) == same_step)
                peer = connect_to_peer(fabric, path, port);
        }
    return peer;
}

/* Takes ownership of `peer`. If it is -1, the jail's connection is reset. */
static void join_or_reset(int connection, int peer)
{
    if (peer >= 0)
        join(connection, peer, false);
    else
        setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close_at_exit(&peer);
}

void fabric_send_out(const Fabric *fabric, int connection, uint16_t port)
{
    (void)port;
    struct sockaddr_in wanted = {0};
    if (getsockopt(connection, IPPROTO_IP, ORIGINAL_DESTINATION, &wanted, &(socklen_t){sizeof wanted}) < 0)
        return;
    const uint32_t node = ntohl(wanted.sin_addr.s_addr) - ntohl(fabric_address(0));
    join_or_reset(connection, node < FABRIC_NODES_MAX ? find_listener(fabric, node, ntohs(wanted.sin_port)) : -1);
}

void fabric_to_gateway(const Fabric *fabric, int connection, uint16_t port)
{
    join_or_reset(connection, connect_to_peer(fabric, fabric->gateway, port));
}

/* Connects from the calling node's stand-in address, because MPI libraries check where a connection comes from. */
static int connect_inside(const Fabric *fabric, uint32_t from_node, uint16_t port)
{
    const struct sockaddr_in from = {.sin_family = AF_INET, .sin_addr = {fabric_address(from_node)}};
    const struct sockaddr_in to = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {fabric_address(fabric->node)}};
    AUTO_CLOSE int inside = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (inside < 0 || !set_timeouts(inside, GREETING_SECONDS) ||
        setsockopt(inside, SOL_SOCKET, SO_MARK, &(int){FABRIC_MARK}, sizeof(int)) < 0 ||
        bind(inside, (const struct sockaddr *)&from, sizeof from) < 0 ||
        connect(inside, (const struct sockaddr *)&to, sizeof to) < 0)
        return -1;
    return take_fd(&inside);
}

static bool hear_greeting(const Fabric *fabric, int connection, uint32_t *node, uint16_t *port)
{
    uint8_t greeting[SECRET_SIZE + 2 * sizeof(uint32_t)];
    if (!set_timeouts(connection, GREETING_SECONDS) || !read_exactly(connection, greeting, sizeof greeting) ||
        !is_secret(greeting, fabric->call))
        return false;
    Reader in = reader_of(greeting + SECRET_SIZE, sizeof greeting - SECRET_SIZE);
    *node = get_u32(&in) % FABRIC_NODES_MAX;
    *port = (uint16_t)get_u32(&in);
    return true;
}

/* Replies with our secret and relays the connection. Takes ownership of `inside`. */
static void welcome(const Fabric *fabric, int connection, int inside)
{
    if (inside >= 0 && write_all(connection, fabric->reply, SECRET_SIZE))
        join(inside, connection, false);
    close_at_exit(&inside);
}

void fabric_let_in(const Fabric *fabric, int connection, uint16_t port)
{
    uint32_t node;
    if (hear_greeting(fabric, connection, &node, &port))
        welcome(fabric, connection, connect_inside(fabric, node, port));
}

void fabric_let_job_in(const Fabric *fabric, int connection, uint16_t port)
{
    uint32_t node;
    if (!hear_greeting(fabric, connection, &node, &port))
        return;
    FOR_EACH (pair, &fabric->job_ports) {
        if (pair->host != port)
            continue;
        AUTO_FREE char *inner = format("%u", pair->jail);
        const int loopback = dial("127.0.0.1", inner);
        welcome(fabric, connection, loopback >= 0 ? loopback : dial(JAIL_ADDRESS, inner));
        return;
    }
}

void fabric_to_pmix(const Fabric *fabric, int connection, uint16_t port)
{
    (void)fabric;
    AUTO_FREE char *number = format("%u", port);
    AUTO_CLOSE const int server = dial("127.0.0.1", number);
    if (server >= 0)
        join(connection, server, true);
}

static void *serve_connection(void *argument)
{
    AUTO_FREE Accepted *self = argument;
    self->listener->serve(self->fabric, self->connection, self->listener->port);
    close(self->connection);
    open_connections--;
    return NULL;
}

static void accept_connection(const Fabric *fabric, const RelayListener *listener)
{
    Accepted *next = xmalloc(sizeof *next);
    *next = (Accepted){fabric, listener, accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)};
    if (++open_connections <= CONNECTIONS_MAX && next->connection >= 0 && thread_start(NULL, serve_connection, next))
        return;
    open_connections--;
    close_at_exit(&next->connection);
    free(next);
    poll(NULL, 0, PAUSE_MS);
}

void fabric_serve(const Fabric *fabric, const RelayListeners *listeners, int lifeline)
{
    AUTO_FREE struct pollfd *watched = xmalloc((listeners->count + 1) * sizeof *watched);
    for (size_t i = 0; i <= listeners->count; i++)
        watched[i] = (struct pollfd){i < listeners->count ? listeners->items[i].fd : lifeline, POLLIN, 0};
    /* The loop ends when only the lifeline is readable, so pending connections are accepted first. */
    for (bool busy = true; busy && TEMP_FAILURE_RETRY(poll(watched, listeners->count + 1, -1)) > 0;) {
        busy = false;
        for (size_t i = 0; i < listeners->count; i++) {
            if (watched[i].revents)
                accept_connection(fabric, &listeners->items[i]);
            busy = busy || watched[i].revents;
        }
    }
    for (const int64_t deadline = now_ms() + DRAIN_MS; open_connections > emptied && now_ms() < deadline;)
        poll(NULL, 0, PAUSE_MS);
}
