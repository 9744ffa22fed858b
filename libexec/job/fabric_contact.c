/* Contact files, through which the fabric's relays find each other, and the gateway to the submitting jail. */
#include "fabric.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "job.h"
#include "slurm/site.h"

static void make_secret(char *out)
{
    AUTO_FREE char *secret = random_hex(SECRET_SIZE / 2);
    memcpy(out, secret, SECRET_SIZE + 1);
}

Fabric fabric_for_session(const char *session, const Strings *job_ports)
{
    AUTO_FREE char *state = slurm_state_dir();
    Fabric fabric = {.gateway = format("%s/fabric/%s", state, session)};
    make_secret(fabric.call);
    make_secret(fabric.reply);
    FOR_EACH (text, job_ports) {
        PortPair pair;
        Error error;
        if (!net_port_spec_parse(*text, &pair, &error))
            die("JOB_PORTS: %s", error.text);
        PUSH(&fabric.job_ports, pair);
    }
    return fabric;
}

int fabric_listen(in_addr_t address, uint16_t port)
{
    const struct sockaddr_in place = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address)}};
    const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)&place, sizeof place) < 0 || listen(fd, SOMAXCONN) < 0)
        die_errno("cannot listen on port %u for the job's network", port);
    return fd;
}

/* Another task removes the directory along with its last contact file, so creating it may need several tries. */
void fabric_write_contact(const Fabric *fabric, const char *path, int listener)
{
    struct sockaddr_in place = {0};
    if (getsockname(listener, (struct sockaddr *)&place, &(socklen_t){sizeof place}) < 0)
        die_errno("cannot name the fabric's port");
    AUTO_FREE char *text = format("%s %u %s %s\n", host_name(), ntohs(place.sin_port), fabric->call, fabric->reply);
    AUTO_FREE char *dir = path_parent(path);
    for (int tries = 5; !make_dirs(dir, 0700) || !replace_file(AT_FDCWD, path, text, strlen(text), 0600);)
        if (--tries == 0)
            die_errno("cannot write %s", path);
}

int network_of(pid_t inside)
{
    AUTO_FREE char *path = format("/proc/%d/ns/net", inside);
    AUTO_CLOSE int network = open(path, O_RDONLY | O_CLOEXEC);
    struct stat theirs, ours;
    if (network < 0 || fstat(network, &theirs) < 0 || stat("/proc/self/ns/net", &ours) < 0)
        die_errno("cannot find the jail's network");
    return same_file(&theirs, &ours) ? -1 : take_fd(&network);
}

bool network_enter_as_owner(int network)
{
    AUTO_CLOSE const int owner = ioctl(network, NS_GET_USERNS);
    return owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0;
}

void run_gateway(const char *session, pid_t inside, const Strings *job_ports)
{
    close(take_all_signals());
    const Fabric fabric = fabric_for_session(session, job_ports);
    const int network = network_of(inside);
    if (network < 0)
        _exit(0);
    RelayListener listener = {fabric_listen(INADDR_ANY, 0), fabric_let_job_in, 0};
    if (!network_enter_as_owner(network))
        die_errno("cannot enter the jail's network for JOB_PORTS");
    fabric_write_contact(&fabric, fabric.gateway, listener.fd);
    if (write_all(STDIN_FILENO, "", 1))
        fabric_serve(&fabric, &(RelayListeners){&listener, 1}, STDIN_FILENO);
    _exit(unlink(fabric.gateway) < 0);
}
