/*
 * Published ports need sockets in the jail's network namespace. A process that enters it cannot return to the host's,
 * so a child stays there and creates the sockets for the gate.
 */
#include <errno.h>
#include <unistd.h>

#include "base/process.h"
#include "base/system.h"
#include "gate.h"
#include "net/namespace.h"

enum { ANSWER_MS = 5000 };

static int maker = -1;

void make_sockets(int channel, int sibling)
{
    const Buf empty = {0};
    if (!net_join(sibling))
        die_errno("cannot reach the jail's network for a published port");
    if (dup2(channel, STDIN_FILENO) < 0)
        die_errno("cannot start the maker of the jail's sockets");
    close_from(STDERR_FILENO + 1);
    confine();
    for (uint8_t family; read(STDIN_FILENO, &family, 1) == 1;) {
        AUTO_CLOSE int made = socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0);
        if (!frame_send(STDIN_FILENO, &empty, &made, made >= 0, NO_DEADLINE))
            break;
    }
    _exit(0);
}

void start_socket_maker(int sibling)
{
    int ends[2];
    const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        die_errno("cannot start the maker of the jail's sockets");
    if (pid == 0)
        make_sockets(ends[1], sibling);
    close(ends[1]);
    use_socket_maker(ends[0]);
}

void use_socket_maker(int channel)
{
    close_at_exit(&maker);
    maker = channel;
}

/* If the child has died, the gate exits too, and the launcher starts both again. */
int socket_in_jail(int family)
{
    AUTO_FRAME Frame frame = {0};
    if (write(maker, &(uint8_t){(uint8_t)family}, 1) != 1 || !frame_receive(maker, &frame, 0, now_ms() + ANSWER_MS))
        die_errno("the maker of the jail's sockets does not answer");
    errno = EAFNOSUPPORT;
    return frame.fd_count ? take_fd(&frame.fds[0]) : -1;
}
