/*
 * A task's PMIx server is in slurmstepd, on the node's loopback. The task gets a port on the jail's loopback instead,
 * from which a relay leads to that server and to nothing else.
 */
#include <errno.h>
#include <linux/nsfs.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "base/thread.h"
#include "job.h"
#include "kernel/namespaces.h"
#include "net/listener.h"

#define LOOPBACK_URI ";tcp4://127.0.0.1:"

enum { CHUNK_BYTES = 64 * 1024, CLIENTS_MAX = 256, PAUSE_MS = 10 };

/*
 * With this key a client can ask its server, which runs outside the jail, to delete files when the job ends. The relay
 * corrupts the key wherever it appears in what the jail sends.
 */
static const char cleanup_key[] = "pmix.reg.cleanup";

static uint16_t server_port;
static _Atomic int clients;

typedef struct {
    int from, to;
    bool is_guarded;
} Flow;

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
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(way->from, chunk, CHUNK_BYTES))) > 0;) {
        if (way->is_guarded)
            corrupt_cleanup_key(chunk, (size_t)got, &matched);
        if (!write_all(way->to, chunk, (size_t)got))
            break;
    }
    (void)shutdown(way->to, SHUT_WR);
    return NULL;
}

/* Connects to that port, or with 0 is bound to a free one. */
static int loopback_socket(uint16_t port)
{
    const struct sockaddr_in place = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool is_done = fd >= 0 && set_socket_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) &&
                         (port ? connect : bind)(fd, (const struct sockaddr *)&place, sizeof place) == 0;
    return is_done ? take_fd(&fd) : -1;
}

static void *relay_client(void *argument)
{
    AUTO_FREE int *accepted = argument;
    AUTO_CLOSE const int client = *accepted;
    AUTO_CLOSE const int server = loopback_socket(server_port);
    Flow in = {server, client, false}, out = {client, server, true};
    pthread_t inward;
    if (server >= 0 && thread_start(&inward, flow, &in)) {
        flow(&out);
        pthread_join(inward, NULL);
    }
    clients--;
    return NULL;
}

static _Noreturn void be_relay(int listener)
{
    if (!arrange_descriptors((const int[]){listener, -1, -1}, 3))
        _exit(EXIT_OUR_FAILURE);
    for (;;) {
        int *client = xmalloc(sizeof *client);
        *client = accept4(STDIN_FILENO, NULL, NULL, SOCK_CLOEXEC);
        if (++clients <= CLIENTS_MAX && *client >= 0 && thread_start(NULL, relay_client, client))
            continue;
        clients--;
        close_at_exit(client);
        free(client);
        (void)poll(NULL, 0, PAUSE_MS);
    }
}

/* Joins the network namespace and the user namespace that owns it. */
static bool network_enter_as_owner(int network)
{
    AUTO_CLOSE const int owner = ioctl(network, NS_GET_USERNS);
    return owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
}

static int listen_in(int network)
{
    int ends[2], listener = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die_errno("cannot make a socket pair");
    const pid_t pid = fork_tied();
    if (pid == 0)
        _exit(!socket_hand_over(ends[1], network_enter_as_owner(network) ? loopback_socket(0) : -1));
    close(ends[1]);
    if (!socket_take_over(ends[0], &listener) || listener < 0 || listen(listener, SOMAXCONN) < 0)
        die_errno("cannot connect the task to its PMIx server");
    close(ends[0]);
    wait_for(pid);
    return listener;
}

static const char *port_in(const char *variable)
{
    const char *uri = starts_with(variable, "PMIX_SERVER_URI") ? strstr(variable, LOOPBACK_URI) : NULL;
    return uri ? uri + strlen(LOOPBACK_URI) : NULL;
}

void pmix_interpose(Job *job, int network)
{
    FOR_EACH (variable, &job->slurm_env)
        if (port_in(*variable))
            server_port = (uint16_t)strtoul(port_in(*variable), NULL, 10);
    if (!server_port || policy_choice(job->policy, KEY_JOB_NETWORK) == JOB_NETWORK_SAME || !is_other_network(network))
        return;
    AUTO_CLOSE const int listener = listen_in(network);
    struct sockaddr_in place = {0};
    if (getsockname(listener, (struct sockaddr *)&place, &(socklen_t){sizeof place}) < 0)
        die_errno("cannot name the task's PMIx port");
    if (fork_tied() == 0)
        be_relay(listener);
    FOR_EACH (variable, &job->slurm_env) {
        AUTO_FREE char *old = port_in(*variable) ? *variable : NULL;
        if (old)
            *variable = format("%.*s%u", (int)(port_in(old) - old), old, ntohs(place.sin_port));
    }
}
