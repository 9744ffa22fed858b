#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "enter.h"

static const char usage[] =
    "Usage: enter\n"
    "The first process in an agent-sandbox jail. It checks that confinement holds, finishes it, runs\n"
    "the command and acts as its init. The launcher talks to it on descriptors 3 to 6.\n"
    "It also runs each task of a Slurm job in the job's running jail, with the same confinement.\n";

enum { INPUT_MAX = 256 * 1024 * 1024 };

static Buf read_input(int fd)
{
    Buf bytes = {0};
    if (!read_back(fd, INPUT_MAX, &bytes))
        die_errno("enter is started by agent-sandbox, and found no input on descriptor %d", fd);
    return bytes;
}

static void hand_over_listeners(const JailSpec *spec)
{
    FOR_EACH (listener, &spec->listeners)
        if (!(spec->needs & NEED_PROXY) && !socket_hand_over(JAIL_NETWORK_FD, listener_socket(listener)))
            die_errno("cannot hand over the jail's sockets");
}

static void report_ready(void)
{
    AUTO_CLOSE const int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE const int root = open("/", O_PATH | O_CLOEXEC);
    /* Once this process is undumpable, the command can neither trace it nor reach its descriptors in /proc. */
    if (mounts < 0 || root < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 || !set_inheritable(JAIL_CONTROL_FD, false))
        die_errno("cannot shield the jail's first process");
    if (!jail_send(JAIL_CONTROL_FD, JAIL_READY, 0, NULL, (const int[]){mounts, root}, 2))
        exit(EXIT_OUR_FAILURE);
}

/*
 * The command could reopen an inherited read-only descriptor for writing through /proc/self/fd. So it gets the same
 * file opened through a read-only mount instead.
 */
static int reopen(const char *path, int original)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat mounted, given;
    if (fd < 0 || fstat(fd, &mounted) < 0 || fstat(original, &given) < 0 ||
        lseek(fd, lseek(original, 0, SEEK_CUR), SEEK_SET) < 0)
        die_errno("cannot pass an inherited file in read-only");
    if (!same_file(&mounted, &given))
        die("an inherited file was replaced during the launch; try again");
    return fd;
}

static PassedList receive_descriptors(int socket)
{
    PassedList passed = {0};
    for (;;) {
        AUTO_RECEIVED JailReceived message = {0};
        if (!jail_receive(socket, &message, NO_DEADLINE))
            exit(EXIT_OUR_FAILURE);
        if (message.type == JAIL_GO)
            return passed;
        if (message.type != JAIL_DESCRIPTOR || message.frame.fd_count != 1)
            die("an inherited descriptor did not arrive; raise the limit with ulimit -n");
        const int fd = take_fd(&message.frame.fds[0]);
        PUSH(&passed,
             *message.text ? (Passed){message.number, reopen(message.text, fd), fd} : (Passed){message.number, fd, -1});
    }
}

static pid_t start_with_descriptors(const JailSpec *spec, int ruleset, const Strings *env, const PassedList *passed)
{
    drop_pending_signals();
    const pid_t command = start_command(spec, ruleset, env, passed);
    FOR_EACH (item, passed)
        if (item->original < 0)
            close(item->fd);
    return command;
}

static _Noreturn void run_joined(const JailSpec *spec, const Strings *env)
{
    const int parent = join_jail();
    check_confinement(spec);
    give_up_privileges(spec);
    const PassedList passed = receive_descriptors(JOIN_CALLER_FD);
    if (!jail_send(JAIL_CONTROL_FD, JAIL_READY, 0, NULL, NULL, 0))
        die("the job's jail has ended, so the command was not run");
    attend_joined(start_with_descriptors(spec, make_ruleset(spec), env, &passed), parent);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    JailSpec spec = {0};
    AUTO_BUF Buf bytes = read_input(JAIL_SPEC_FD);
    if (!spec_decode(&bytes, &spec))
        die("the jail spec from the launcher is damaged; reinstall agent-sandbox");
    AUTO_BUF Buf variables = read_input(JAIL_ENV_FD);
    const Strings env = strings_from(&variables);
    if (spec.pids == PIDS_JOINED)
        run_joined(&spec, &env);
    check_confinement(&spec);
    hand_over_listeners(&spec);
    close_from(JAIL_SPEC_FD);
    give_up_privileges(&spec);
    const int ruleset = make_ruleset(&spec);
    report_ready();

    const PassedList passed = receive_descriptors(JAIL_CONTROL_FD);
    const int status = act_as_init(&spec, start_with_descriptors(&spec, ruleset, &env, &passed));
    end_the_others(&spec);
    FOR_EACH (item, &passed)
        if (item->original >= 0 && lseek(item->original, lseek(item->fd, 0, SEEK_CUR), SEEK_SET) < 0)
            warn("the place in the file on descriptor %d is lost", item->number);
    _exit(report_end(status) ? EXIT_SUCCESS : EXIT_OUR_FAILURE);
}
