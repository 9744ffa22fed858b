/* unix-socket serve|call PATH: answers "served" to each caller, or prints the answer. @NAME is an abstract address. */
#include <err.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static int serve(int fd, const struct sockaddr *address, socklen_t size)
{
    if (bind(fd, address, size) < 0 || listen(fd, 16) < 0)
        err(1, "listen");
    for (int client; (client = accept(fd, NULL, NULL)) >= 0; close(client))
        send(client, "served", 6, MSG_NOSIGNAL);
    err(1, "accept");
}

static int call(int fd, const struct sockaddr *address, socklen_t size)
{
    char answer[64] = "";
    if (connect(fd, address, size) < 0)
        err(1, "connect");
    if (read(fd, answer, sizeof answer - 1) < 0)
        err(1, "read");
    puts(answer);
    return 0;
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (argc != 3 || strlen(argv[2]) >= sizeof address.sun_path)
        errx(2, "usage: unix-socket serve|call PATH");
    memcpy(address.sun_path, argv[2], strlen(argv[2]));
    if (argv[2][0] == '@')
        address.sun_path[0] = '\0';
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(argv[2]);

    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0)
        err(1, "socket");
    return (strcmp(argv[1], "serve") == 0 ? serve : call)(fd, (struct sockaddr *)&address, size);
}
