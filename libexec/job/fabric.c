/* Decides what a job's jail may connect to, and starts two relays: one in the jail's network and one in the node's. */
#include "fabric.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "slurm/protocol.h"
#include "slurm/site.h"
#include "state/places.h"

enum { SETUP_MS = 60000 };
enum { INNER, OUTER, RELAY_COUNT };

static struct {
    pid_t relays[RELAY_COUNT];
    int lifelines[RELAY_COUNT];
    char *contact;
} running;

static const char *variable(const char *name, const char *fallback)
{
    return env_nonempty(name) ? env_nonempty(name) : fallback;
}

static bool may_have_fabric(const Job *job)
{
    return policy_choice(job->policy, KEY_JOB_NETWORK) != JOB_NETWORK_SAME &&
           policy_choice(job->policy, KEY_NETWORK_FILTER_MODE) != NETWORK_OPEN;
}

Strings fabric_nodes(const Job *job)
{
    const char *list = variable("SLURM_JOB_NODELIST", variable("SLURM_NODELIST", ""));
    if (!may_have_fabric(job) || !strpbrk(list, "[,") || strchr(list, '/'))
        return (Strings){0};
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf names = {0};
    STRINGS_ADD(&argv, "/usr/bin/env", "scontrol", "show", "hostnames", list);
    if (run_captured(&(Spawn){.argv = argv.items, .env = environ}, now_ms() + SETUP_MS, &names) != 0)
        die("scontrol cannot list the job's nodes for JOB_NETWORK = fabric; the user can set JOB_NETWORK = same");
    return split(names.data, "\n");
}

static uint32_t own_node(const Job *job)
{
    for (uint32_t i = 0; i < job->nodes.count && i < FABRIC_NODES_MAX; i++)
        if (equal(job->nodes.items[i], variable("SLURMD_NODENAME", "")))
            return i;
    die("this node is not among the job's, so JOB_NETWORK = fabric cannot be set up; the user can set JOB_NETWORK = "
        "same");
}

char *fabric_hosts(const Job *job)
{
    if (!job->nodes.count)
        return NULL;
    Buf hosts = {0};
    const uint32_t own = own_node(job);
    buf_text(&hosts, "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n");
    for (uint32_t i = 0; i < job->nodes.count; i++) {
        const bool second_name = i == own && !equal(job->nodes.items[i], host_name());
        buf_format(&hosts, "%s %s %s\n", inet_ntoa((struct in_addr){fabric_address(i)}), job->nodes.items[i],
                   second_name ? host_name() : "");
    }
    return buf_take(&hosts);
}

static uint16_t pmix_port(const Job *job)
{
    static const char address[] = ";tcp4://127.0.0.1:";
    FOR_EACH (assignment, &job->slurm_env)
        if (may_have_fabric(job) && starts_with(*assignment, "PMIX_SERVER_URI") && strstr(*assignment, address))
            return (uint16_t)strtoul(strstr(*assignment, address) + strlen(address), NULL, 10);
    return 0;
}

/*
 * UCX and libfabric look up each interface in /sys, and the jail sees the node's /sys. So the jail's interface takes
 * the name of a real one.
 */
static char *interface_name(void)
{
    struct ifaddrs *all;
    char *name = NULL;
    if (getifaddrs(&all) < 0)
        die_errno("cannot list the node's interfaces");
    for (const struct ifaddrs *each = all; each && !name; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET && !strchr(each->ifa_name, ':') &&
            (each->ifa_flags & (IFF_LOOPBACK | IFF_UP)) == IFF_UP)
            name = xstrdup(each->ifa_name);
    freeifaddrs(all);
    return name ? name : xstrdup("eth0");
}

static void raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) < 0)
        warn("the fabric may run out of descriptors: %s", strerror(errno));
}

static Fabric describe(const Job *job)
{
    AUTO_STRINGS Strings job_ports = {0};
    FOR_EACH (entry, policy_list(job->policy, KEY_JOB_PORTS))
        strings_add(&job_ports, entry->text);
    Fabric fabric = fabric_for_session(job->ticket.spec.session, &job_ports);
    AUTO_FREE char *state = slurm_state_dir();
    AUTO_FREE char *project = project_key(job->policy->project);
    fabric.step = xstrdup(variable("SLURM_STEP_ID", "batch"));
    fabric.registry =
        format("%s/fabric/%s.%s.%s", state, project, variable("SLURM_CLUSTER_NAME", ""), variable("SLURM_JOB_ID", ""));
    fabric.node = job->nodes.count ? own_node(job) : 0;
    return fabric;
}

/* Lists the ports through which the jail can reach out. Their sockets are created later, by the inner relay. */
static RelayListeners exits_of(const Job *job, const Fabric *fabric)
{
    RelayListeners exits = {0};
    if (job->nodes.count)
        PUSH(&exits, (RelayListener){-1, fabric_send_out, FABRIC_PORT});
    if (pmix_port(job))
        PUSH(&exits, (RelayListener){-1, fabric_to_pmix, pmix_port(job)});
    FOR_EACH (pair, &fabric->job_ports)
        PUSH(&exits, (RelayListener){-1, fabric_to_gateway, pair->host});
    return exits;
}

/*
 * Runs in the jail's network namespace. Creates a listening socket for each of `exits` and passes it out on `report`.
 * Then relays the connections that peers make to `entrance` into the jail.
 */
static _Noreturn void be_inner_relay(const Fabric *fabric, int network, const RelayListeners *exits,
                                     RelayListener entrance, int report)
{
    AUTO_FREE char *interface = interface_name();
    Error error;
    if (!network_enter_as_owner(network))
        die_errno("JOB_NETWORK = fabric cannot be had on %s; the user can set JOB_NETWORK = same", host_name());
    if (entrance.fd >= 0 && !fabric_link(interface, fabric->node, &error))
        die("JOB_NETWORK = fabric cannot be had on %s (%s); the user can set JOB_NETWORK = same", host_name(),
            error.text);
    FOR_EACH (listener, exits) {
        AUTO_NOTE SlurmNote note = {.kind = SLURM_ANSWER, .fd = fabric_listen(INADDR_ANY, listener->port)};
        if (!slurm_note_send(report, &note, NO_DEADLINE))
            _exit(EXIT_OUR_FAILURE);
    }
    fabric_serve(fabric, &(RelayListeners){&entrance, 1}, report);
    _exit(0);
}

static void take_listeners(const RelayListeners *exits, int report)
{
    FOR_EACH (listener, exits) {
        AUTO_NOTE SlurmNote note;
        if (!slurm_note_receive(report, &note, now_ms() + SETUP_MS))
            die("the job's network could not be set up, so it was not run");
        listener->fd = take_fd(&note.fd);
    }
}

static void start_relays(const Fabric *fabric, int network, const RelayListeners *exits, int public)
{
    for (size_t i = 0; i < COUNT(running.relays); i++) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
            die_errno("cannot make a socket pair");
        running.lifelines[i] = ends[0];
        running.relays[i] = fork_tied();
        if (!running.relays[i] && i == INNER)
            be_inner_relay(fabric, network, exits, (RelayListener){public, fabric_let_in, 0}, ends[1]);
        if (!running.relays[i]) {
            fabric_serve(fabric, exits, ends[1]);
            _exit(0);
        }
        close(ends[1]);
        if (i == INNER)
            take_listeners(exits, ends[0]);
    }
}

/* Does nothing if the jail turns out to share the node's network namespace. */
void fabric_start(const Job *job, pid_t inside)
{
    if (!job->nodes.count && !pmix_port(job) && !policy_list(job->policy, KEY_JOB_PORTS)->count)
        return;
    AUTO_CLOSE const int network = network_of(inside);
    if (network < 0)
        return;
    const Fabric fabric = describe(job);
    const RelayListeners exits = exits_of(job, &fabric);
    AUTO_CLOSE const int public = job->nodes.count ? fabric_listen(INADDR_ANY, 0) : -1;
    raise_file_limit();
    start_relays(&fabric, network, &exits, public);
    FOR_EACH (listener, &exits)
        close(listener->fd);
    free(exits.items);
    if (public < 0)
        return;
    running.contact = format("%s/%u.%s.%d", fabric.registry, fabric.node, fabric.step, getpid());
    fabric_write_contact(&fabric, running.contact, public);
}

void fabric_stop(void)
{
    if (running.contact && unlink(running.contact) == 0) {
        AUTO_FREE char *registry = path_parent(running.contact);
        rmdir(registry);
    }
    for (size_t i = 0; i < COUNT(running.relays); i++)
        if (running.relays[i] && shutdown(running.lifelines[i], SHUT_RDWR) == 0)
            wait_for(running.relays[i]);
}
