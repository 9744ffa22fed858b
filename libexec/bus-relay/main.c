/*
 * systemctl sends its whole D-Bus handshake at once. xdg-dbus-proxy 0.1.4 then mistakes the replies for messages and
 * disconnects. This relay fixes that by forwarding the handshake one line at a time. The proxy does all filtering.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "base/thread.h"
#include "base/wire.h"

static const char usage[] = "Usage: bus-relay SOCKET PROXY [ARG...]\n"
                            "Starts PROXY, which gets descriptor 3 and is to listen on SOCKET, and relays to it\n"
                            "each D-Bus client of the listener on descriptor 4.\n";

enum { PROXY_FD = 3, LISTENER_FD = 4, CLIENTS_MAX = 8, LINE_BYTES = 512, HANDSHAKE_MS = 30000 };

static const char *proxy_socket;

/* Reads one byte at a time, so that nothing after the line is consumed. */
static bool pass_line(int from, int to, int64_t deadline, Buf *line)
{
    for (char byte = 0; byte != '\n'; buf_add(line, &byte, 1))
        if (line->size == LINE_BYTES || !wait_ready(from, POLLIN, deadline) || read(from, &byte, 1) != 1)
            return false;
    return write_all(to, line->data, line->size);
}

static bool pass_handshake(int client, int proxy)
{
    for (const int64_t deadline = now_ms() + HANDSHAKE_MS; now_ms() < deadline;) {
        AUTO_BUF Buf request = {0};
        AUTO_BUF Buf answer = {0};
        if (!pass_line(client, proxy, deadline, &request))
            return false;
        if (starts_with(request.data, "BEGIN"))
            return true;
        if (!pass_line(proxy, client, deadline, &answer))
            return false;
    }
    return false;
}

static void pass_messages(int client, int proxy)
{
    struct pollfd ends[] = {{client, POLLIN, 0}, {proxy, POLLIN, 0}};
    char bytes[16384];
    while (poll(ends, COUNT(ends), -1) > 0) {
        const bool from_proxy = ends[1].revents != 0;
        const ssize_t got = read(ends[from_proxy].fd, bytes, sizeof bytes);
        if (got <= 0 || !write_all(ends[!from_proxy].fd, bytes, (size_t)got))
            return;
    }
}

static void *serve(void *unused)
{
    for (;;) {
        AUTO_CLOSE const int client = accept4(LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
        if (client < 0 && errno != ECONNABORTED)
            die_errno("bus-relay: cannot accept a client");
        AUTO_CLOSE const int proxy = client < 0 ? -1 : unix_connect(proxy_socket);
        if (proxy >= 0 && pass_handshake(client, proxy))
            pass_messages(client, proxy);
    }
    return unused;
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc < 3)
        die("bus-relay: name a socket and a proxy; see --help");
    proxy_socket = argv[1];
    const pid_t proxy = spawn(
        &(Spawn){.argv = argv + 2, .fds = (const int[]){-1, -1, -1, PROXY_FD}, .fd_count = 4, .is_shielded = true});
    if (proxy < 0 || close(PROXY_FD) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        die_errno("bus-relay: cannot start %s", argv[2]);
    for (int i = 0; i < CLIENTS_MAX; i++)
        if (!thread_start(NULL, serve, NULL))
            die_errno("bus-relay: cannot start a thread");
    exit_like(wait_for(proxy));
}
