/* Decides what a job's jail is connected to, and starts the two relays: one in its network and one in the node's. */
#include "fabric.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "run/places.h"
#include "slurm/site.h"

enum { SETUP_MS = 60000 };

static struct {
    pid_t relays[2];
    int lifeline;
    char *card;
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

static int listen_on(in_addr_t address, uint16_t port)
{
    const struct sockaddr_in place = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&place, sizeof place) < 0 || listen(fd, SOMAXCONN) < 0)
        die_errno("cannot listen for the job's fabric");
    return fd;
}

/* The jail sees the node's /sys, where UCX and libfabric look up each interface, so ours borrows a real one's name. */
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

/* Hands out the listeners that must be made in the jail's network: the catcher first, if there are peers. */
static _Noreturn void be_inner_relay(const Fabric *fabric, int network, int public, int report, int lifeline)
{
    AUTO_FREE char *interface = interface_name();
    const int owner = ioctl(network, NS_GET_USERNS);
    Error error;
    if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || setns(network, CLONE_NEWNET) < 0)
        die_errno("JOB_NETWORK = fabric cannot be had on %s; the user can set JOB_NETWORK = same", host_name());
    if (public >= 0 && !fabric_link(interface, fabric->node, &error))
        die("JOB_NETWORK = fabric cannot be had on %s (%s); the user can set JOB_NETWORK = same", host_name(),
            error.text);
    int fds[2];
    size_t count = 0;
    if (public >= 0)
        fds[count++] = listen_on(INADDR_LOOPBACK, FABRIC_PORT);
    if (fabric->pmix_port)
        fds[count++] = listen_on(INADDR_LOOPBACK, fabric->pmix_port);
    AUTO_BUF Buf nothing = {0};
    buf_text(&nothing, "");
    if (!frame_send(report, &nothing, fds, count, NO_DEADLINE))
        _exit(EXIT_OUR_FAILURE);
    fabric_serve(fabric, (Door[]){{public, fabric_let_in}, {-1, NULL}}, lifeline);
}

static void make_secret(char *out)
{
    AUTO_FREE char *secret = random_hex(SECRET_SIZE / 2);
    memcpy(out, secret, SECRET_SIZE + 1);
}

static Fabric describe(const Job *job)
{
    AUTO_FREE char *state = slurm_state_dir();
    AUTO_FREE char *project = project_key(job->policy->project);
    Fabric fabric = {.step = xstrdup(variable("SLURM_STEP_ID", "batch")), .pmix_port = pmix_port(job)};
    fabric.registry =
        format("%s/fabric/%s.%s.%s", state, project, variable("SLURM_CLUSTER_NAME", ""), variable("SLURM_JOB_ID", ""));
    fabric.node = job->nodes.count ? own_node(job) : 0;
    make_secret(fabric.call);
    make_secret(fabric.reply);
    return fabric;
}

/* The directory goes with its last card, so it may have to be made more than once. */
static void leave_card(const Fabric *fabric, int public)
{
    struct sockaddr_in place = {0};
    if (getsockname(public, (struct sockaddr *)&place, &(socklen_t){sizeof place}) < 0)
        die_errno("cannot name the fabric's port");
    AUTO_FREE char *text = format("%s %u %s %s\n", host_name(), ntohs(place.sin_port), fabric->call, fabric->reply);
    running.card = format("%s/%u.%s.%d", fabric->registry, fabric->node, fabric->step, getpid());
    for (int tries = 5;
         !make_dirs(fabric->registry, 0700) || !replace_file(AT_FDCWD, running.card, text, strlen(text), 0600);)
        if (--tries == 0)
            die_errno("cannot write %s", running.card);
}

/* A jail that fell back to the node's network needs no fabric: -1. */
static int network_of(pid_t inside)
{
    AUTO_FREE char *path = format("/proc/%d/ns/net", inside);
    AUTO_CLOSE int network = open(path, O_RDONLY | O_CLOEXEC);
    struct stat theirs, ours;
    if (network < 0 || fstat(network, &theirs) < 0 || stat("/proc/self/ns/net", &ours) < 0)
        die_errno("cannot find the jail's network");
    return same_file(&theirs, &ours) ? -1 : take_fd(&network);
}

void fabric_start(const Job *job, pid_t inside)
{
    if (!job->nodes.count && !pmix_port(job))
        return;
    const Fabric fabric = describe(job);
    AUTO_CLOSE const int network = network_of(inside);
    if (network < 0)
        return;
    AUTO_CLOSE const int public = job->nodes.count ? listen_on(INADDR_ANY, 0) : -1;
    int report[2], lifeline[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, report) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) < 0)
        die_errno("cannot make a socket pair");
    raise_file_limit();
    if ((running.relays[0] = fork_tied()) == 0)
        be_inner_relay(&fabric, network, public, report[1], lifeline[1]);
    close(report[1]);
    AUTO_FRAME Frame doors = {0};
    if (!frame_receive(report[0], &doors, 0, now_ms() + SETUP_MS) || !doors.fd_count)
        die("the job has no fabric, and was not run");
    const int catcher = public >= 0 ? doors.fds[0] : -1, pmix = fabric.pmix_port ? doors.fds[doors.fd_count - 1] : -1;
    if ((running.relays[1] = fork_tied()) == 0)
        fabric_serve(&fabric, (Door[]){{catcher, fabric_send_out}, {pmix, fabric_to_pmix}}, lifeline[1]);
    close(report[0]);
    close(lifeline[1]);
    running.lifeline = lifeline[0];
    if (public >= 0)
        leave_card(&fabric, public);
}

void fabric_stop(void)
{
    if (running.card && unlink(running.card) == 0) {
        AUTO_FREE char *registry = path_parent(running.card);
        rmdir(registry);
    }
    if (running.relays[0] && shutdown(running.lifeline, SHUT_RDWR) == 0)
        for (size_t i = 0; i < COUNT(running.relays); i++)
            wait_for(running.relays[i]);
}
