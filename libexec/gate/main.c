#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/files.h"
#include "fiber.h"
#include "flow.h"
#include "launch/service.h"
#include "net/control.h"
#include "resolver.h"

static const char usage[] =
    "Usage: gate\n"
    "\n"
    "The jail's only way to the network: name server, TCP and UDP relay, and HTTP and SOCKS5 proxy.\n"
    "agent-sandbox starts it on the first connection, with its settings on descriptor 3, the run's log on 4, and\n"
    "from 5 on its sockets, its ledger and its channel to the key broker. On SIGRTMAX it delivers what the jail has\n"
    "sent, and exits.\n";

enum { SETTINGS_MAX = 64 * 1024 * 1024, OTHER_DESCRIPTORS = 256 };
enum { TAKEN_PER_TURN = 32, RETRY_MS = 100, FLUSH_MS = 2000, FLUSH_CHECK_MS = 2 };

Gate gate;

static bool take_from(const OpenListener *listener)
{
    switch (listener->spec.role) {
    case ROLE_DNS_UDP:
        return take_dns_datagram(listener);
    case ROLE_UDP:
        return take_udp_datagram(listener);
    case ROLE_CONTROL:
        return take_control(listener);
    case ROLE_RESET_MONITOR:
        return take_kernel_refusal(listener);
    default:
        return take_connection(listener);
    }
}

static void serve_listener(void *argument)
{
    const OpenListener *listener = argument;
    if (!fiber_watch(listener->fd))
        die_errno("cannot wait for connections");
    for (unsigned count = 1;; count++) {
        if (!take_from(listener))
            fiber_wait(errno == EAGAIN ? NO_DEADLINE : now_ms() + RETRY_MS);
        else if (count % TAKEN_PER_TURN == 0)
            fiber_yield();
    }
}

/*
 * A command may send its last bytes and exit at once. Outside a jail the kernel would still deliver them, so the gate
 * flushes its connections before it exits.
 */
static void stop_when_told(void *signals)
{
    AUTO_CLOSE int fd = *(int *)signals;
    struct signalfd_siginfo signal;
    if (!fiber_watch(fd))
        die_errno("cannot wait for signals");
    while (read(fd, &signal, sizeof signal) < 0)
        fiber_wait(NO_DEADLINE);
    fiber_yield();
    fiber_yield();
    for (const int64_t deadline = now_ms() + FLUSH_MS; flows_have_unsent_bytes() && now_ms() < deadline;)
        fiber_wait(now_ms() + FLUSH_CHECK_MS);
    flows_hang_up();
    log_udp_exchanges();
    _exit(0);
}

static void start(void (*run)(void *), void *argument)
{
    if (!fiber_start(run, argument))
        die_errno("cannot start the gate");
}

static void watch_signals(void)
{
    static int fd;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SERVICE_END_SIGNAL);
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || sigprocmask(SIG_BLOCK, &signals, NULL) < 0 ||
        (fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)) < 0)
        die_errno("cannot set up signals");
    start(stop_when_told, &fd);
}

static void read_site_proxy(const char *url, SiteProxy *proxy)
{
    Error error;
    if (*url && !site_proxy_parse(url, proxy, &error))
        die("the site proxy: %s", error.text);
}

static void read_settings(void)
{
    AUTO_BUF Buf bytes = {0};
    if (!read_all(SERVICE_SETTINGS_FD, SETTINGS_MAX, &bytes) ||
        !gate_settings_get(bytes.data, bytes.size, &gate.settings))
        die("the gate got no settings that it can read; only agent-sandbox of the same version can start it");
    close(SERVICE_SETTINGS_FD);
    read_site_proxy(gate.settings.https_proxy, &gate.https_proxy);
    read_site_proxy(gate.settings.http_proxy, &gate.http_proxy);
    const int ledger = SERVICE_FIRST_FD + (int)gate.settings.listeners.count;
    gate.ledger = ledger_map(ledger);
    gate.broker = ledger + 1;
}

/* Returns how many connections fit the limit on open files. Each needs two descriptors. */
static size_t raise_connection_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        die_errno("cannot read the limit on open files");
    limit.rlim_cur = limit.rlim_max;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        die_errno("cannot raise the limit on open files");
    const rlim_t spare = MIN(OTHER_DESCRIPTORS + gate.settings.listeners.count, limit.rlim_cur / 2);
    return MIN((limit.rlim_cur - spare) / 2, CONNECTIONS_MAX);
}

/* A host port that was granted during the run is known only by its listener. */
void start_listener(Listener spec, int fd)
{
    OpenListener *opened = xmalloc(sizeof *opened);
    *opened = (OpenListener){spec, fd};
    if (spec.role == ROLE_HOST_PORT)
        PUSH(&gate.settings.filter.host_ports, (PortPair){spec.far_port, spec.port});
    start(serve_listener, opened);
}

static void start_listeners(void)
{
    const Listeners *listeners = &gate.settings.listeners;
    bool publishes = false;
    int in_jail = -1;
    for (size_t i = 0; i < listeners->count; i++) {
        publishes |= listeners->items[i].role == ROLE_PUBLISHED;
        if (listeners->items[i].role == ROLE_PROXY)
            in_jail = SERVICE_FIRST_FD + (int)i;
        start_listener(listeners->items[i], SERVICE_FIRST_FD + (int)i);
    }
    if (publishes)
        start_socket_maker(in_jail);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc == 2 && equal(argv[1], SOCKET_MAKER_OPTION))
        make_sockets(STDIN_FILENO, STDOUT_FILENO);
    if (argc > 1)
        die("the gate takes no arguments; see gate --help");
    /* Each additional malloc arena would reserve 64 MiB, and login nodes often limit address space. */
    mallopt(M_ARENA_MAX, 1);
    watch_signals();
    read_settings();
    gate.connection_limit = raise_connection_limit();
    live_rules_restore();
    start(tend_live_rules, NULL);
    start_listeners();
    resolver_start();
    confine();
    fibers_run();
}
