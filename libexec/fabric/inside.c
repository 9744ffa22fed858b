/* Sockets in the jail's network. A thread that enters it cannot come back, so each visit has a thread of its own. */
#include <errno.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/thread.h"
#include "fabric.h"
#include "net/diag.h"
#include "net/listener.h"

typedef struct {
    bool (*work)(void *);
    void *argument;
    bool result;
    int problem;
} Visit;

bool inside_prepare(Error *error)
{
    AUTO_CLOSE const int owner = ioctl(FABRIC_NETWORK_FD, NS_GET_USERNS);
    return (owner >= 0 && setns(owner, CLONE_NEWUSER) == 0) ||
           fail(error, "cannot enter the jail's network, which takes bwrap: %s", strerror(errno));
}

static void *visit_jail(void *argument)
{
    Visit *visit = argument;
    visit->result = setns(FABRIC_NETWORK_FD, CLONE_NEWNET) == 0 && visit->work(visit->argument);
    visit->problem = errno;
    return NULL;
}

bool run_inside(bool (*work)(void *), void *argument)
{
    Visit visit = {.work = work, .argument = argument};
    pthread_t thread;
    if (!thread_start(&thread, visit_jail, &visit))
        return false;
    pthread_join(thread, NULL);
    errno = visit.problem;
    return visit.result;
}

typedef struct {
    int family, type, protocol, made;
} SocketOrder;

static bool make_socket(void *argument)
{
    SocketOrder *order = argument;
    order->made = socket(order->family, order->type | SOCK_NONBLOCK | SOCK_CLOEXEC, order->protocol);
    return order->made >= 0;
}

int socket_inside(int family, int type, int protocol, uint32_t mark)
{
    SocketOrder order = {family, type, protocol, -1};
    AUTO_CLOSE int fd = run_inside(make_socket, &order) ? order.made : -1;
    return fd >= 0 && (!mark || set_socket_option(fd, SOL_SOCKET, SO_MARK, (int)mark)) ? take_fd(&fd) : -1;
}

int listen_inside(int type, Address address, uint16_t port)
{
    const SocketAddress place = socket_address(address, port);
    AUTO_CLOSE int fd = socket_inside(AF_INET, type, 0, 0);
    if (fd < 0 || (type == SOCK_STREAM && !set_socket_option(fd, SOL_SOCKET, SO_REUSEADDR, 1)) ||
        bind(fd, &place.any, socket_address_size(&place)) < 0 || (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0))
        return -1;
    return take_fd(&fd);
}

int connect_inside(Address address, uint16_t port, uint32_t mark)
{
    AUTO_CLOSE int fd = socket_inside(address_is_ipv4(address) ? AF_INET : AF_INET6, SOCK_STREAM, 0, mark);
    return fd >= 0 && connect_within(fd, address, port, GREETING_MS / 2) ? take_fd(&fd) : -1;
}

/* If the kernel cannot tell, the answer is yes, which leaves the connection to the kernel. */
static bool has_server(void *port)
{
    Inodes servers = {0};
    const bool found = !diag_servers_at_port(*(uint16_t *)port, &servers) || servers.count;
    free(servers.items);
    return found;
}

bool is_listening_inside(uint16_t port)
{
    return run_inside(has_server, &port);
}
