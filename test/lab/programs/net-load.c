/*
 * net-load serve PORT              an echo server that holds any number of connections
 * net-load connect HOST PORT N     the median time in ms to connect, send a byte and get it back
 * net-load hold HOST PORT N        opens N connections, prints "held", and keeps them until its input ends
 * net-load echo HOST PORT N        the median time in microseconds to send a byte on one connection and get it back
 * net-load sink PORT               reads each connection to its end, and then closes it
 * net-load send HOST PORT N        the speed in MB/s at which a sink takes N MiB
 */
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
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

static void time_round_trips(const struct addrinfo *to, size_t count)
{
    AUTO_FREE double *times = xmalloc(count * sizeof *times);
    AUTO_CLOSE const int fd = echo_once(to);
    for (size_t i = 0; i < count; i++) {
        char byte = 0;
        const double start = precise_ms();
        if (write(fd, &byte, 1) != 1 || read(fd, &byte, 1) != 1)
            die_errno("no echo");
        times[i] = precise_ms() - start;
    }
    qsort(times, count, sizeof *times, by_value);
    printf("%.2f\n", times[count / 2] * 1000);
}

static char block[1024 * 1024];

static _Noreturn void sink(uint16_t port)
{
    const Listener listener = {.role = ROLE_FIXED_PORT, .port = port};
    const int listening = listener_socket(&listener);
    if (!listener_open(&listener, listening))
        die_errno("cannot listen");
    while (wait_ready(listening, POLLIN, NO_DEADLINE)) {
        AUTO_CLOSE const int fd = accept(listening, NULL, NULL);
        while (read(fd, block, sizeof block) > 0)
            continue;
    }
    die_errno("cannot wait for a connection");
}

static void time_sending(const struct addrinfo *to, size_t count)
{
    AUTO_CLOSE const int fd = socket(to->ai_family, SOCK_STREAM, 0);
    bool is_sent = connect(fd, to->ai_addr, to->ai_addrlen) == 0;
    const double start = precise_ms();
    for (size_t i = 0; is_sent && i < count; i++)
        is_sent = write_all(fd, block, sizeof block);
    if (!is_sent || shutdown(fd, SHUT_WR) < 0 || read(fd, block, 1) != 0)
        die_errno("cannot send");
    printf("%.0f\n", (double)(count * sizeof block) / (precise_ms() - start) / 1000);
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
        (equal(argv[1], "sink") ? sink : serve)(port);
    if (argc != 5 || !parse_unsigned(argv[4], 100000, &count) || !count ||
        getaddrinfo(argv[2], argv[3], &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &to) != 0)
        die("usage: net-load serve|sink PORT | connect|hold|echo|send HOST PORT N");
    (equal(argv[1], "hold")   ? hold
     : equal(argv[1], "echo") ? time_round_trips
     : equal(argv[1], "send") ? time_sending
                              : time_connections)(to, count);
    return 0;
}
