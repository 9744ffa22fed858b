/* A job's names and addresses on its session's fabric, and the relay for its jail. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "kernel/namespaces.h"
#include "slurm/fabric.h"
#include "slurm/ledger.h"
#include "state/places.h"

enum { ENVIRONMENT_MAX = 16 * 1024 * 1024 };

static FabricRelay relay;

static const char *node_list(void)
{
    return variable_or("SLURM_JOB_NODELIST", variable_or("SLURM_NODELIST", ""));
}

static const char *own_node(void)
{
    return variable_or("SLURMD_NODENAME", host_name());
}

/* In a step that spans the components of a heterogeneous job, Slurm's list may lack this node. */
Strings fabric_nodes(const Job *job)
{
    if (!policy_has_fabric(job->policy) || !strpbrk(node_list(), "[,") || strchr(node_list(), '/'))
        return (Strings){0};
    AUTO_FREE char *names = ask_slurm("scontrol", WORDS("show", "hostnames", node_list()));
    if (!names)
        die("scontrol cannot list the job's nodes for JOB_NETWORK = fabric; the user can set JOB_NETWORK = same");
    Strings nodes = split(names, "\n");
    strings_add_once(&nodes, own_node());
    return nodes;
}

/*
 * Each node works out the same addresses by itself, so nothing is allocated. Jobs of one size on the same nodes, such
 * as an array's tasks, get consecutive ones. If two others happen to share an address, a call tries both.
 */
static uint32_t address_at(const Job *job, size_t index)
{
    const uint64_t size = job->nodes.count ? job->nodes.count : 1;
    const uint64_t first =
        hash_text(HASH_START, node_list()) % FABRIC_NODES_MAX + leading_id(variable_or("SLURM_JOB_ID", "")) * size;
    return FABRIC_NETWORK + 1 + (uint32_t)((first + index) % FABRIC_NODES_MAX);
}

static uint32_t own_address(const Job *job)
{
    size_t index = 0;
    while (index < job->nodes.count && !equal(job->nodes.items[index], own_node()))
        index++;
    return address_at(job, index);
}

char *fabric_address(const Job *job)
{
    return xstrdup(inet_ntoa((struct in_addr){htonl(own_address(job))}));
}

/* The domain in this host's name, with its dot, or an empty text. The job's other nodes are taken to share it. */
static const char *own_domain(void)
{
    return strchrnul(host_name(), '.');
}

char *fabric_hosts(const Job *job)
{
    if (!job->nodes.count)
        return NULL;
    Buf hosts = {0};
    buf_text(&hosts, "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n");
    for (size_t i = 0; i < job->nodes.count; i++) {
        const char *node = job->nodes.items[i];
        const bool is_long = strchr(node, '.');
        buf_format(&hosts, "%s %s", inet_ntoa((struct in_addr){htonl(address_at(job, i))}), node);
        if (is_long || *own_domain())
            buf_format(&hosts, " %.*s%s", (int)strcspn(node, "."), node, is_long ? "" : own_domain());
        buf_text(&hosts, "\n");
    }
    return buf_take(&hosts);
}

/* Returns -1 if that process's network namespace is the same as ours, or if we may not open it. */
static int network_of(pid_t inside)
{
    AUTO_FREE char *path = format("/proc/%d/ns/net", inside);
    AUTO_CLOSE int network = open(path, O_RDONLY | O_CLOEXEC);
    return is_other_network(network) ? take_fd(&network) : -1;
}

/* The process inside is still our own program, and nothing of the user's has run in its jail. -1 without a log. */
static int open_run_log(pid_t inside)
{
    AUTO_FREE char *file = format("/proc/%d/environ", inside);
    AUTO_BUF Buf bytes = {0};
    AUTO_STRINGS Strings env = read_file(AT_FDCWD, file, ENVIRONMENT_MAX, &bytes) ? strings_from(&bytes) : (Strings){0};
    const char *id = env_get(&env, "SANDBOX_RUN_ID");
    AUTO_FREE char *path = id && !strchr(id, '/') ? run_log_path(id) : NULL;
    return path ? open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC) : -1;
}

/* A job of one node can do without the fabric, so it runs on every back end. */
void fabric_start(const Job *job, pid_t inside)
{
    const bool has_ports = policy_list(job->policy, KEY_JOB_PORTS)->count;
    AUTO_CLOSE const int network = policy_has_fabric(job->policy) || has_ports ? network_of(inside) : -1;
    if (network < 0)
        return;
    AUTO_CLOSE const int log = open_run_log(inside);
    FabricSettings settings =
        fabric_settings(job->policy, job->ticket.spec.session, leading_id(variable_or("SLURM_JOB_ID", "")),
                        own_address(job), own_node());
    settings.needs_link = job->nodes.count;
    Error error;
    if (fabric_join(&settings, network, log, &relay, &error))
        return;
    if (job->nodes.count)
        die("JOB_NETWORK = fabric cannot be had on %s (%s); the user can set JOB_NETWORK = same", host_name(),
            error.text);
    if (has_ports && !relay.file)
        die("JOB_PORTS cannot be had on %s: %s", host_name(), error.text);
    if (relay.file)
        warn("the session's other jails cannot connect to this job: %s", error.text);
}

void fabric_stop(void)
{
    fabric_leave(&relay);
    if (relay.pid)
        wait_for(relay.pid);
}
