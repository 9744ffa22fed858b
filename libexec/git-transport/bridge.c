/*
 * Git's HTTP client and git-lfs cannot use a Unix socket, so a child process joins a port of the loopback to the relay.
 * Other users may share that loopback. The relay serves only requests with a token, which is passed in the environment.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/process.h"
#include "base/system.h"
#include "base/thread.h"
#include "jail/git_settings.h"
#include "net/listener.h"
#include "transport.h"

enum { LISTENER_FD = 3, TOKEN_BYTES = 16 };

static char *token;

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, true) < 0)
        die_errno("cannot set %s", name);
}

void configure(const char *key, const char *value)
{
    AUTO_FREE char *parameter = git_parameter(key, value);
    AUTO_FREE char *all = git_parameters_join(env_nonempty(GIT_PARAMETERS), parameter);
    set_variable(GIT_PARAMETERS, all);
}

typedef struct {
    int client, relay;
} Link;

static void *send_request(void *argument)
{
    const Link *link = argument;
    copy_stream(link->client, link->relay);
    (void)shutdown(link->relay, SHUT_WR); /* here and below, a failure means that the other side has left */
    return NULL;
}

static void *serve_client(void *socket)
{
    AUTO_CLOSE const int client = (int)(intptr_t)socket;
    AUTO_CLOSE const int relay = relay_open(&(RelayCall){.kind = CALL_HTTP, .text = token});
    Link link = {client, relay};
    pthread_t sender;
    (void)set_socket_option(client, IPPROTO_TCP, TCP_NODELAY, 1); /* a failure only costs speed */
    if (!thread_start(&sender, send_request, &link))
        return NULL;
    copy_stream(relay, client);
    (void)shutdown(client, SHUT_WR);
    (void)shutdown(relay, SHUT_RD);
    pthread_join(sender, NULL);
    return NULL;
}

static _Noreturn void serve(int listener, pid_t parent)
{
    const int fds[] = {-1, -1, STDERR_FILENO, [LISTENER_FD] = listener};
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
        !arrange_descriptors(fds, COUNT(fds)))
        _exit(EXIT_OUR_FAILURE);
    for (;;) {
        const int client = accept4(LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
        if (client < 0 && errno != EINTR && errno != ECONNABORTED)
            die_errno("cannot accept git's connection to the git relay");
        if (client >= 0 && !thread_start(NULL, serve_client, (void *)(intptr_t)client))
            close(client);
    }
}

static void configure_clients(const char *url)
{
    AUTO_FREE char *header_key = format("http.%s.extraHeader", url);
    AUTO_FREE char *header = format(RELAY_TOKEN_HEADER ": %s", token);
    AUTO_FREE char *proxy_key = format("http.%s.proxy", url);
    const char *unproxied = env_nonempty("no_proxy") ? env_nonempty("no_proxy") : env_nonempty("NO_PROXY");
    AUTO_FREE char *more = format("%s%s127.0.0.1", unproxied ? unproxied : "", unproxied ? "," : "");
    configure(header_key, header);
    configure(proxy_key, "");
    set_variable("no_proxy", more);
    set_variable("NO_PROXY", more);
}

char *bridge_start(void)
{
    SocketAddress address = socket_address(IPV4_LOOPBACK, 0);
    AUTO_CLOSE const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, &address.any, socket_address_size(&address)) < 0 ||
        listen(listener, SOMAXCONN) < 0 || getsockname(listener, &address.any, &(socklen_t){sizeof address}) < 0)
        die("https remotes and LFS need the jail's loopback, which cannot be used (%s). Start the jail with "
            "--git-remote, rather than granting that later, and run git outside the agent's own sandbox",
            strerror(errno));
    token = random_hex(TOKEN_BYTES);
    const pid_t parent = getpid(), child = fork();
    if (child < 0)
        die_errno("cannot start a process");
    if (child == 0)
        serve(listener, parent);
    char *url = format("http://127.0.0.1:%u/", socket_address_port(&address));
    configure_clients(url);
    return url;
}
