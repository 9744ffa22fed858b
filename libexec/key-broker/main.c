#include <errno.h>
#include <malloc.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "authority.h"
#include "base/files.h"
#include "base/system.h"
#include "base/thread.h"
#include "broker.h"
#include "confine.h"
#include "credential/handover.h"
#include "credential/trust.h"
#include "key.h"
#include "launch/service.h"
#include "net/diag.h"
#include "net/listener.h"
#include "serve.h"
#include "source.h"
#include "tls.h"
#include "upstream.h"

static const char usage[] =
    "Usage: key-broker [--shared | " AUTHORITY_OPTION "]\n"
    "Takes HTTP requests that bear a stand-in, adds the real key, and sends them to that key's provider.\n"
    "agent-sandbox starts it on the first connection, with its settings on descriptor 3, the run's log on 4, and from\n"
    "5 on its socket, the gate's channel, the live rules and the run's certificate authority. With --shared the "
    "socket\n"
    "is on the host's loopback, and other users are turned away. With " AUTHORITY_OPTION
    " it makes that authority, and exits.\n";

enum { SETTINGS_MAX = 16 * 1024 * 1024, CLIENTS_MAX = 256, RETRY_MS = 100, HANDOVER_MS = 1000, LAST_RECORDS_MS = 1500 };
enum { LISTENER_FD = SERVICE_FIRST_FD, GATE_FD };

Broker broker;

static atomic_int clients;

typedef struct {
    Client client;
    int lifeline; /* the gate's, or -1 for a client of our own socket */
} Arrival;

static void depart(Arrival *arrival)
{
    if (arrival->lifeline >= 0)
        close(arrival->lifeline);
    free(arrival);
}

static void *serve(void *argument)
{
    Arrival *arrival = argument;
    (void)set_socket_option(arrival->client.socket, IPPROTO_TCP, TCP_NODELAY, 1); /* a failure only costs speed */
    (arrival->lifeline >= 0 ? serve_intercepted : serve_plain)(&arrival->client);
    clients--;
    client_close(&arrival->client);
    depart(arrival);
    return NULL;
}

static void admit(Client client, int lifeline)
{
    Arrival *arrival = xmalloc(sizeof *arrival);
    *arrival = (Arrival){client, lifeline};
    clients++;
    if (thread_start(NULL, serve, arrival))
        return;
    clients--;
    close(client.socket);
    buf_free(&client.input);
    depart(arrival);
}

static void take_client(bool is_shared)
{
    const int socket = accept4(LISTENER_FD, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket < 0)
        usleep(errno == EAGAIN ? 0 : RETRY_MS * 1000);
    else if (is_shared && !peer_is_this_user(socket))
        close(socket);
    else
        admit((Client){.socket = socket}, -1);
}

/* A broker that was killed may have left half a message, so after a bad one the channel is emptied. */
static void take_handover(void)
{
    Handover handover = {0};
    char rest[4096];
    if (handover_receive(GATE_FD, &handover, now_ms() + HANDOVER_MS))
        admit((Client){handover.client, NULL, handover.host, handover.uses_proxy, handover.read}, handover.lifeline);
    else
        while (recv(GATE_FD, rest, sizeof rest, MSG_DONTWAIT) > 0)
            continue;
}

/* The jail may end as soon as it has its last answer, which is before that request is logged. */
static _Noreturn void stop(void)
{
    for (const int64_t deadline = now_ms() + LAST_RECORDS_MS; is_serving() && now_ms() < deadline;)
        usleep(500);
    _exit(0);
}

static int watch_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SERVICE_END_SIGNAL);
    const int fd = sigprocmask(SIG_BLOCK, &signals, NULL) < 0 ? -1 : signalfd(-1, &signals, SFD_CLOEXEC);
    if (fd < 0)
        die_errno("key-broker: cannot set up signals");
    return fd;
}

/* At CLIENTS_MAX, further connections wait until one has ended. */
static _Noreturn void take_clients(int signals, bool is_shared)
{
    const bool has_gate = broker.settings.mode == INTERCEPT_BY_GATE;
    for (;;) {
        const bool is_full = clients >= CLIENTS_MAX;
        struct pollfd watched[] = {{signals, POLLIN, 0},
                                   {is_full ? -1 : LISTENER_FD, POLLIN, 0},
                                   {is_full || !has_gate ? -1 : GATE_FD, POLLIN, 0}};
        if (poll(watched, COUNT(watched), is_full ? RETRY_MS : -1) < 0 && errno != EINTR)
            die_errno("key-broker: cannot wait for connections");
        if (watched[0].revents)
            stop();
        if (watched[1].revents)
            take_client(is_shared);
        if (watched[2].revents)
            take_handover();
    }
}

static void read_settings(void)
{
    AUTO_BUF Buf bytes = {0};
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        die_errno("key-broker: cannot shield itself");
    if (!read_all(SERVICE_SETTINGS_FD, SETTINGS_MAX, &bytes) || !broker_settings_get(&bytes, &broker.settings))
        die("key-broker got no routes; only agent-sandbox can start it");
    close(SERVICE_SETTINGS_FD);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    read_settings();
    const BrokerSettings *settings = &broker.settings;
    if (argc > 1 && equal(argv[1], AUTHORITY_OPTION)) {
        AUTO_FREE char *certificate = authority_make(settings, AUTHORITY_KEY_FD);
        trust_inside(settings, certificate, AUTHORITY_ALL_FD, AUTHORITY_EXTRA_FD);
        return 0;
    }
    /* Each additional malloc arena would reserve 64 MiB, and login nodes often limit address space. */
    mallopt(M_ARENA_MAX, 1);
    source_start(&settings->routes);
    keys_prepare(&settings->routes);
    const int ledger = GATE_FD + (settings->mode == INTERCEPT_BY_GATE), signals = watch_signals();
    broker.ledger = ledger_map(ledger);
    if (settings->mode != INTERCEPT_NOTHING)
        tls_prepare(ledger + 1);
    upstream_prepare();
    confine();
    take_clients(signals, argc > 1 && equal(argv[1], "--shared"));
}
