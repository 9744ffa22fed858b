#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "base/thread.h"
#include "confine.h"
#include "forward.h"
#include "launch/service.h"
#include "net/diag.h"
#include "net/ledger.h"
#include "net/listener.h"
#include "source.h"
#include "state/log.h"

static const char usage[] =
    "Usage: key-broker [--shared]\n"
    "Takes HTTP requests that bear a stand-in, adds the real key, and sends them to that key's provider.\n"
    "agent-sandbox starts it on the first connection, with its routes on descriptor 3, the run's log on 4, its\n"
    "socket on 5 and the live rules on 6. With --shared the socket is on the host's loopback, and other users are "
    "turned away.\n";

enum { SETTINGS_MAX = 16 * 1024 * 1024, CLIENTS_MAX = 256, RECORDS_MAX = 50000, LOGGED_PATH_MAX = 200, RETRY_MS = 100 };

static Routes routes;
static const Ledger *ledger;
static atomic_int clients, records;

/* Compares in constant time, so that timing does not reveal the stand-in to another process. */
static bool ends_in_secret(const char *text, const char *secret)
{
    const size_t length = strlen(secret);
    unsigned char difference = strlen(text) < length;
    for (size_t i = 0; strlen(text) >= length && i < length; i++)
        difference |= (unsigned char)(text[strlen(text) - length + i] ^ secret[i]);
    return !difference;
}

static const Route *route_of(const Request *request)
{
    FOR_EACH (route, &routes)
        FOR_EACH (line, &request->headers)
            if (ends_in_secret(*line, route->stand_in))
                return route;
    return NULL;
}

/* The query string is not logged, because it may contain secrets. */
static void log_request(const Route *route, const Request *request, const Outcome *outcome, bool allowed)
{
    const int number = ++records;
    if (number > RECORDS_MAX)
        return;
    AUTO_FREE char *path = format("%.*s", (int)strnlen(request->target, LOGGED_PATH_MAX), request->target);
    AUTO_FREE char *method = format("%.20s", request->method);
    path[strcspn(path, "?")] = '\0';
    Buf record = log_begin(number < RECORDS_MAX ? "credential" : "credential-log-full");
    json_text(&record, "decision", !allowed ? "denied" : *outcome->problem.text ? "failed" : "allowed");
    json_text(&record, "credential", route ? route->name : NULL);
    json_text(&record, "upstream", route ? route->origin : NULL);
    json_text(&record, "method", method);
    json_text(&record, "path", path);
    json_number(&record, "status", outcome->status);
    json_number(&record, "sent", (int64_t)request->body.size);
    json_number(&record, "received", (int64_t)outcome->received);
    if (*outcome->problem.text)
        json_text(&record, "reason", outcome->problem.text);
    log_end(SERVICE_LOG_FD, &record);
}

static Outcome refuse(const Client *client, long status, const char *reason)
{
    Outcome outcome = {.status = status};
    fail(&outcome.problem, "%s", reason);
    answer_error(client->socket, status, reason);
    return outcome;
}

static Outcome serve_allowed(Client *client, const Route *route, Request *request)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    Error error;
    if (request_header(request, "Upgrade"))
        return refuse(client, 426, "the key broker speaks plain HTTP only");
    if ((request_header(request, "Expect") && !write_all(client->socket, go_on, strlen(go_on))) ||
        !read_body(client, request))
        return refuse(client, 400, "the body is malformed, or cut short, or those under way are over 1 GiB in all");
    const Secret *secret = secret_of(&routes, route, &error);
    return secret ? forward(route, secret, request, client->socket) : refuse(client, 502, error.text);
}

/* Returns why the request is refused, or NULL if it is allowed. */
static const char *objection(const Route *route, const Request *request)
{
    Target upstream;
    if (!route)
        return "the request does not bear this run's stand-in for a key";
    if (origin_target(route->origin, &upstream) && ledger_denies(ledger, &upstream))
        return "the user has denied this credential's host. This is policy, not a passing fault";
    if (!route_allows(route, request->method, request->target))
        return "this credential's UPSTREAM, METHODS or PATHS do not cover the request. This is policy, not a passing "
               "fault";
    return NULL;
}

static bool serve_request(Client *client)
{
    __attribute__((cleanup(request_free))) Request request = {0};
    if (!read_head(client, &request)) {
        if (client->input.size)
            refuse(client, 400, "the request is malformed or too large");
        return false;
    }
    const Route *route = route_of(&request);
    const char *refusal = objection(route, &request);
    const Outcome outcome =
        refusal ? refuse(client, route ? 403 : 401, refusal) : serve_allowed(client, route, &request);
    log_request(route, &request, &outcome, !refusal);
    return outcome.is_whole && !request.closes;
}

/* Drains the socket first. Closing it with unread bytes would reset the connection, and could lose our error answer. */
static void close_gently(int socket)
{
    char unread[4096];
    const int64_t deadline = now_ms() + 1000;
    if (shutdown(socket, SHUT_WR) == 0)
        while (now_ms() < deadline && wait_ready(socket, POLLIN, deadline) && read(socket, unread, sizeof unread) > 0)
            continue;
    close(socket);
}

static void *serve_client(void *socket)
{
    Client client = {.socket = (int)(intptr_t)socket};
    (void)set_socket_option(client.socket, IPPROTO_TCP, TCP_NODELAY, 1); /* a failure only costs speed */
    while (serve_request(&client))
        continue;
    buf_free(&client.input);
    clients--;
    close_gently(client.socket);
    return NULL;
}

static void take_client(bool is_shared)
{
    const int socket =
        wait_ready(SERVICE_FIRST_FD, POLLIN, NO_DEADLINE) ? accept4(SERVICE_FIRST_FD, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (socket < 0) {
        usleep(errno == EAGAIN ? 0 : RETRY_MS * 1000);
        return;
    }
    const bool welcome = ++clients <= CLIENTS_MAX && (!is_shared || peer_is_this_user(socket));
    if (welcome && thread_start(NULL, serve_client, (void *)(intptr_t)socket))
        return;
    clients--;
    close(socket);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    AUTO_BUF Buf settings = {0};
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        die_errno("key-broker: cannot shield itself");
    if (!read_all(SERVICE_SETTINGS_FD, SETTINGS_MAX, &settings) || !routes_get(&settings, &routes))
        die("key-broker got no routes; only agent-sandbox can start it");
    close(SERVICE_SETTINGS_FD);
    source_start(&routes);
    ledger = ledger_map(SERVICE_FIRST_FD + 1);
    forward_prepare();
    confine();
    for (;;)
        take_client(argc > 1 && equal(argv[1], "--shared"));
}
