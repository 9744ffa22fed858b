#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "base/thread.h"
#include "fabric.h"
#include "launch/service.h"
#include "seccomp/helper.h"

static const char usage[] =
    "Usage: fabric\n"
    "       fabric " FABRIC_PUBLISH_OPTION " HOST_PORT:NODE:PORT\n"
    "Carries TCP connections between one jail and the other jails of its session. agent-sandbox starts it with\n"
    "its settings on descriptor 3, the run's log on 4, a socket whose end stops it on 5, the jail's network\n"
    "namespace on 6, and the socket at which its peers call on 7. In the second form it carries the connections to\n"
    "the listening sockets 5 and 6 to a server in one of the session's jobs.\n";

enum { SETTINGS_MAX = 16 * 1024 * 1024, THREADS_MAX = 8192, PAUSE_MS = 2 };
/* SO_ORIGINAL_DST, from a kernel header that clashes with libc's. */
enum { ORIGINAL_DESTINATION = 80 };

FabricSettings fabric;
Interfaces interfaces;
_Atomic int unfinished;

/* A socket that the main thread waits on. Either `take` reads from it, or each connection to it goes to `serve`. */
typedef struct {
    int fd;
    void (*take)(int socket);
    void (*serve)(int connection, uint16_t port);
    uint16_t port;
} Source;

typedef struct {
    void (*work)(void *);
    void *argument;
} Task;

typedef struct {
    const Source *source;
    int connection;
} Accepted;

static LIST(Source) sources;
static _Atomic int threads;
static JobServer published;

static void *run_task(void *argument)
{
    AUTO_FREE Task *task = argument;
    task->work(task->argument);
    threads--;
    return NULL;
}

bool serve_in_thread(void (*work)(void *), void *argument)
{
    Task *task = xmalloc(sizeof *task);
    *task = (Task){work, argument};
    if (++threads <= THREADS_MAX && thread_start(NULL, run_task, task))
        return true;
    threads--;
    free(task);
    journal("failed", "fabric", host_name(), 0, "too many connections, or too many processes of this user");
    return false;
}

static void serve_peer(int connection, uint16_t port)
{
    (void)port;
    answer_call(connection);
}

static void serve_job_port(int connection, uint16_t port)
{
    unfinished++;
    const int peer = call_submitter(port);
    unfinished--;
    relay(connection, peer);
}

static void serve_published(int connection, uint16_t port)
{
    relay(connection, call_node(published.node, port));
}

/* Where the kernel cannot hold a connection, its peer is called only now. */
static void serve_redirected(int connection, uint16_t port)
{
    struct sockaddr_in wanted = {0};
    const bool known =
        getsockopt(connection, IPPROTO_IP, ORIGINAL_DESTINATION, &wanted, &(socklen_t){sizeof wanted}) == 0;
    const uint32_t address = ntohl(wanted.sin_addr.s_addr);
    port = ntohs(wanted.sin_port);
    if (known && hold_claim(address, port, connection))
        return;
    unfinished++;
    const int peer = known && is_on_fabric(address) ? call_address(address, port) : -1;
    unfinished--;
    relay(connection, peer);
}

static void serve_accepted(void *argument)
{
    AUTO_FREE Accepted *accepted = argument;
    accepted->source->serve(accepted->connection, accepted->source->port);
}

/* Anybody on the cluster can call, so callers that have not sent the secret get only a few of the threads. */
static bool accept_connection(const Source *source)
{
    const bool is_unknown = source->serve == serve_peer;
    if (is_unknown && unknown_callers >= UNKNOWN_CALLERS_MAX)
        return false;
    Accepted *accepted = xmalloc(sizeof *accepted);
    *accepted = (Accepted){source, accept4(source->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    unknown_callers += is_unknown;
    if (accepted->connection >= 0 && serve_in_thread(serve_accepted, accepted))
        return true;
    unknown_callers -= is_unknown;
    close_at_exit(&accepted->connection);
    free(accepted);
    return false;
}

/* Serves until `lifeline` ends, and then until what the jail has sent is delivered. */
static _Noreturn void serve(int lifeline)
{
    struct pollfd *watched = xmalloc((sources.count + 1) * sizeof *watched), *end = &watched[sources.count];
    for (size_t i = 0; i <= sources.count; i++)
        watched[i] = (struct pollfd){i < sources.count ? sources.items[i].fd : lifeline, POLLIN, 0};
    for (int64_t deadline = NO_DEADLINE; now_ms() < deadline;) {
        const int ready = poll(watched, sources.count + 1, deadline == NO_DEADLINE ? -1 : PAUSE_MS);
        if (deadline != NO_DEADLINE && ready == 0 && !unfinished)
            break;
        for (size_t i = 0; ready > 0 && i < sources.count; i++) {
            const Source *source = &sources.items[i];
            if (watched[i].revents && source->take)
                source->take(source->fd);
            else if (watched[i].revents && !accept_connection(source))
                (void)poll(NULL, 0, PAUSE_MS);
        }
        if (ready > 0 && end->revents) {
            end->fd = -1;
            deadline = now_ms() + FABRIC_DRAIN_MS;
        }
    }
    /* Exiting takes a while, and nobody should wait for these meanwhile. */
    close(STDERR_FILENO);
    close(lifeline);
    _exit(0);
}

/*
 * The private ranges, and the surroundings of this host's own addresses. Connections to the rest of the world never
 * wait for the relay or the roster.
 */
static Ranges cluster_ranges(void)
{
    static const Range private[] = {{0x0a000000, 8}, {0xac100000, 12}, {0xc0a80000, 16}, {0x64400000, 10}};
    enum { NEAR_BITS = 16 };
    Ranges ranges = {0};
    for (size_t i = 0; i < COUNT(private); i++)
        PUSH(&ranges, private[i]);
    for (size_t i = 0; i < interfaces.count; i++) {
        const uint32_t own = interfaces.items[i].address;
        if (!address_is_private(ipv4_address(own)))
            PUSH(&ranges, (Range){own >> NEAR_BITS << NEAR_BITS, NEAR_BITS});
    }
    return ranges;
}

static bool add_listener(Source source, int type, Address address, Error *error)
{
    source.fd = listen_inside(type, address, source.port);
    if (source.fd < 0)
        return fail(error, "cannot listen on port %u in the jail: %s", source.port, strerror(errno));
    PUSH(&sources, source);
    return true;
}

/* The rules come first. If they cannot be had, the jail's network is left as it was. */
static bool join(Error *error)
{
    const Ranges real = cluster_ranges();
    const int held = hold_open();
    bool holds = held >= 0;
    if (holds)
        PUSH(&sources, (Source){.fd = held, .take = hold_take});
    const bool joined =
        add_listener((Source){.serve = serve_redirected, .port = FABRIC_PORT}, SOCK_STREAM, IPV4_LOOPBACK, error) &&
        (!fabric.answers_names ||
         add_listener((Source){.take = names_take, .port = FABRIC_PORT}, SOCK_DGRAM, IPV4_LOOPBACK, error)) &&
        rules_set_up(&real, &holds, error) && link_set_up(&real, error);
    free(real.items);
    return joined;
}

/* A jail that can do without the fabric still gets its JOB_PORTS. */
static bool set_up(Error *error)
{
    if (!inside_prepare(error))
        return false;
    if (fabric.joins && !join(error)) {
        if (fabric.needs_link)
            return false;
        journal("failed", "fabric", host_name(), 0, error->text);
        fabric.joins = false;
    }
    PUSH(&sources, (Source){.fd = FABRIC_ENTRANCE_FD, .serve = serve_peer});
    FOR_EACH (pair, &fabric.job_ports)
        if (fabric.self.job &&
            !add_listener((Source){.serve = serve_job_port, .port = pair->host}, SOCK_STREAM, IPV4(0, 0, 0, 0), error))
            return false;
    return true;
}

static _Noreturn void serve_jail(const Buf *settings)
{
    Error error;
    AUTO_BUF Buf report = {0};
    if (!fabric_settings_get(settings, &fabric))
        die("the fabric got no settings that it can read; only agent-sandbox of the same version can start it");
    if (!set_up(&error))
        buf_text(&report, error.text);
    confine_network_helper("the fabric", "splice setns");
    if (!frame_send(FABRIC_LIFELINE_FD, &report, NULL, 0, NO_DEADLINE) || report.size)
        _exit(EXIT_OUR_FAILURE);
    serve(FABRIC_LIFELINE_FD);
}

/* The settings are the roster's path. The launcher ends this process. */
static _Noreturn void publish(const char *text, Buf *settings)
{
    Error error;
    if (!job_server_parse(text, &published, &error))
        die("%s", error.text);
    fabric.roster = buf_take(settings);
    for (int fd = SERVICE_FIRST_FD; fcntl(fd, F_GETFD) >= 0; fd++)
        PUSH(&sources, (Source){.fd = fd, .serve = serve_published, .port = published.job});
    confine_network_helper("the fabric", "splice");
    serve(-1);
}

/* Slurm signals every process of a job, and the relay must outlast the user's. */
static void prepare_process(void)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0 || !raise_descriptor_limit())
        die_errno("cannot start the fabric");
    /* Each additional malloc arena would reserve 64 MiB, and jobs often limit address space. */
    mallopt(M_ARENA_MAX, 1);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    prepare_process();
    Buf settings = {0};
    const bool publishes = argc == 3 && equal(argv[1], FABRIC_PUBLISH_OPTION);
    if ((argc > 1 && !publishes) || !read_all(SERVICE_SETTINGS_FD, SETTINGS_MAX, &settings))
        die("the fabric is started by agent-sandbox, which gives it its settings; see fabric --help");
    interfaces = host_interfaces();
    if (publishes)
        publish(argv[2], &settings);
    serve_jail(&settings);
}
