/* Listens, serves until TERM or INT, and then lets executions finish. */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "execution.h"
#include "history.h"
#include "http.h"
#include "state/lock.h"

enum { STALLED_S = 30, LAST_ANSWERS_US = 100000, LOOPBACK_NET = 127 };

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == LOOPBACK_NET;
}

static int listen_on_tcp(const char *where)
{
    const char *colon = strrchr(where, ':');
    const bool has_brackets = colon && *where == '[' && colon[-1] == ']';
    AUTO_FREE char *host =
        colon ? xstrndup(where + has_brackets, (size_t)(colon - where) - (has_brackets ? 2 : 0)) : NULL;
    struct addrinfo *found = NULL;
    uint64_t port;
    if (!host || !parse_unsigned(colon + 1, UINT16_MAX, &port) || !port ||
        getaddrinfo(*host ? host : NULL, colon + 1,
                    &(struct addrinfo){.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM}, &found) != 0)
        die("--listen needs HOST:PORT with a host that is known, such as 127.0.0.1:8080, not '%s'", where);
    if (!settings.tls_cert && !is_loopback(found->ai_addr))
        die("keys would cross the network in the clear on %s; give --tls-cert and --tls-key", where);
    const int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        die_errno("cannot listen on %s", where);
    freeaddrinfo(found);
    return fd;
}

static int listen_on_path(const char *path)
{
    AUTO_CLOSE const int other = unix_connect(path);
    struct stat info;
    if (other < 0 && errno == ECONNREFUSED && lstat(path, &info) == 0 && S_ISSOCK(info.st_mode))
        (void)unlink(path);
    const mode_t before = umask(ACCESSPERMS & ~(S_IRUSR | S_IWUSR));
    const int fd = unix_listen(path);
    umask(before);
    if (fd < 0)
        die_errno("cannot listen on %s; give another --socket", path);
    return fd;
}

static char *read_pem(const char *path)
{
    char *text = path ? read_text(AT_FDCWD, path) : NULL;
    if (path && !text)
        die_errno("cannot read %s", path);
    return text;
}

static struct MHD_Daemon *start_daemon(int listener)
{
    const struct MHD_OptionItem tls[] = {{MHD_OPTION_HTTPS_MEM_CERT, 0, read_pem(settings.tls_cert)},
                                         {MHD_OPTION_HTTPS_MEM_KEY, 0, read_pem(settings.tls_key)},
                                         {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
                                         {MHD_OPTION_END, 0, NULL}};
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
                           (settings.tls_cert ? MHD_USE_TLS : 0);
    struct MHD_Daemon *daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, NULL, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED,
        on_completed, NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL, MHD_OPTION_CONNECTION_LIMIT,
        connections_start(), MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)STALLED_S, MHD_OPTION_ARRAY,
        settings.tls_cert ? tls : tls + COUNT(tls) - 1, MHD_OPTION_END);
    if (!daemon)
        die("cannot start the HTTP server%s",
            settings.tls_cert ? "; check that the certificate and its key are a pair, in PEM" : "");
    return daemon;
}

static sigset_t hold_signals(void)
{
    sigset_t endings;
    if (sigemptyset(&endings) < 0 || sigaddset(&endings, SIGTERM) < 0 || sigaddset(&endings, SIGINT) < 0 ||
        sigprocmask(SIG_BLOCK, &endings, NULL) < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
        signal(SIGCHLD, SIG_DFL) == SIG_ERR)
        die_errno("cannot watch for signals");
    return endings;
}

static void serve_until(const sigset_t *endings)
{
    while (sigtimedwait(endings, NULL, &(struct timespec){.tv_sec = 1}) < 0) {
        if (errno != EAGAIN && errno != EINTR)
            die_errno("cannot wait for a signal");
        connections_cut_late();
    }
}

int main(int argc, char **argv)
{
    const sigset_t endings = hold_signals();
    json_object_seed(0);
    settings_load(argc, argv);
    clients_load();
    AUTO_FREE char *path = settings.listen   ? NULL
                           : settings.socket ? xstrdup(settings.socket)
                                             : path_join(settings.data_dir, "socket");
    const int listener = path ? listen_on_path(path) : listen_on_tcp(settings.listen);
    history_start();
    routes_start();
    struct MHD_Daemon *daemon = start_daemon(listener);
    say("serving on %s", path ? path : settings.listen);

    serve_until(&endings);
    say("stopping");
    if (path)
        (void)unlink(path);
    queue_drain();
    usleep(LAST_ANSWERS_US);
    MHD_stop_daemon(daemon);
    history_flush();
    (void)remove_tree(AT_FDCWD, settings.scratch_dir);
    lock_release_now();
    _exit(EXIT_SUCCESS);
}
