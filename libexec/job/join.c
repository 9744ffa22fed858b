/*
 * Runs a task in the job's jail. The command is a descendant of the process that Slurm started, so its cgroup, devices,
 * binding, limits and accounting are the ones that Slurm gave that process.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "jail/streams.h"
#include "jail/terminal.h"
#include "keeper.h"

/* The jail has a /dev/pts of its own, in which the terminal that Slurm made would have no name. */
static void relay_terminal(int root, int given[3])
{
    const int master = open_no_links(root, "dev/pts/ptmx", OPEN_TERMINAL_MASTER, 0),
              slave = open_terminal_slave(master);
    if (slave < 0)
        die_errno("cannot make a terminal in the job's jail");
    streams_start(master, slave, given);
}

static int spec_file(Reader offered, int channel)
{
    AUTO_BUF Buf bytes = {0};
    buf_add(&bytes, offered.next, offered.left);
    JailSpec spec = {0};
    if (!spec_decode(&bytes, &spec))
        die("the job's jail was built by another version of agent-sandbox; submit the job again");
    spec.command = inside_command("inside", channel);
    AUTO_BUF Buf changed = {0};
    spec_encode(&spec, &changed);
    return memory_file(changed.data, changed.size);
}

static pid_t start_enter(const Frame *offer, int channel, int caller)
{
    Reader in = reader_of(offer->body.data, offer->body.size);
    AUTO_CLOSE const int spec = spec_file(get_bytes(&in), channel);
    const Reader variables = get_bytes(&in);
    AUTO_CLOSE const int env = memory_file(variables.next, variables.left);
    int fds[JOIN_FIRST_HANDLE_FD + HANDLE_COUNT] = {-1,
                                                    -1,
                                                    STDERR_FILENO,
                                                    [JAIL_CONTROL_FD] = offer->fds[OFFER_NEWS],
                                                    [JAIL_SPEC_FD] = spec,
                                                    [JAIL_ENV_FD] = env,
                                                    [JOIN_CALLER_FD] = caller};
    for (JailHandle handle = 0; handle < HANDLE_COUNT; handle++)
        fds[JOIN_FIRST_HANDLE_FD + handle] = offer->fds[handle];
    AUTO_FREE char *path = helper_path("enter");
    const pid_t pid =
        spawn(&(Spawn){(char *const[]){path, NULL}, .fds = fds, .fd_count = COUNT(fds), .is_shielded = true});
    if (pid < 0)
        die_errno("cannot run %s", path);
    return pid;
}

/* If this fails, `enter` has ended and said why. */
static void pass_descriptor(int socket, int number, int fd)
{
    if (fd >= 0)
        (void)jail_send(socket, JAIL_DESCRIPTOR, number, NULL, &fd, 1);
}

/* Our end of the socket stays open, as `enter` kills the command when that closes. */
pid_t job_join(const Seat *seat, int *channel)
{
    int ends[2], streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    AUTO_CLOSE const int inside = channel_open(channel);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die_errno("cannot make a socket pair");
    const pid_t pid = start_enter(&seat->offer, inside, ends[1]);
    close(ends[1]);
    if (isatty(STDIN_FILENO))
        relay_terminal(seat->offer.fds[HANDLE_ROOT], streams);
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        pass_descriptor(ends[0], fd, streams[fd]);
        if (streams[fd] != fd)
            close(streams[fd]);
    }
    pass_descriptor(ends[0], pmi_descriptor(), pmi_descriptor());
    pass_descriptor(ends[0], inside, inside);
    (void)jail_send(ends[0], JAIL_GO, 0, NULL, NULL, 0);
    return pid;
}
