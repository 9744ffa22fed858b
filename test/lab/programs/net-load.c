/*
 * net-load serve PORT              an echo server that holds any number of connections
 * net-load connect HOST PORT N     the median time in ms to connect, send a byte and get it back
 * net-load hold HOST PORT N        opens N connections, prints "held", and keeps them until its input ends
 */
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "net/listener.h"

static void watch(int poller, int fd)
{
    if (fd < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN, .data.fd = fd}) < 0)
        die_errno("cannot take a connection");
}

static _Noreturn void serve(uint16_t port)
{
    const Listener listener = {.role = ROLE_FIXED_PORT, .port = port};
    const int listening = listener_socket(&listener), poller = epoll_create1(0);
    if (!listener_open(&listener, listening))
        die_errno("cannot listen");
    watch(poller, listening);
    for (struct epoll_event event;;) {
        char bytes[4096];
        ssize_t size;
        if (epoll_wait(poller, &event, 1, -1) != 1)
            continue;
        if (event.data.fd == listening)
            watch(poller, accept(listening, NULL, NULL));
        else if ((size = read(event.data.fd, bytes, sizeof bytes)) <= 0 || !write_all(event.data.fd, bytes, size))
            close(event.data.fd);
    }
}

static int echo_once(const struct addrinfo *to)
{
    const int fd = socket(to->ai_family, SOCK_STREAM, 0);
    char byte = 0;
    if (connect(fd, to->ai_addr, to->ai_addrlen) < 0 || write(fd, &byte, 1) != 1 || read(fd, &byte, 1) != 1)
        die_errno("no echo");
    return fd;
}

static double precise_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_connections(const struct addrinfo *to, size_t count)
{
    AUTO_FREE double *times = xmalloc(count * sizeof *times);
    for (size_t i = 0; i < count; i++) {
        const double start = precise_ms();
        const int fd = echo_once(to);
        times[i] = precise_ms() - start;
        close(fd);
    }
    qsort(times, count, sizeof *times, by_value);
    printf("%.4f\n", times[count / 2]);
}

static void hold(const struct addrinfo *to, size_t count)
{
    while (count--)
        echo_once(to);
    puts("held");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

int main(int argc, char **argv)
{
    uint16_t port;
    uint64_t count;
    struct addrinfo *to;
    if (argc == 3 && port_parse(argv[2], &port))
        serve(port);
    if (argc != 5 || !parse_unsigned(argv[4], 100000, &count) || !count ||
        getaddrinfo(argv[2], argv[3], &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &to) != 0)
        die("usage: net-load serve PORT | connect HOST PORT N | hold HOST PORT N");
    (equal(argv[1], "hold") ? hold : time_connections)(to, count);
    return 0;
}
