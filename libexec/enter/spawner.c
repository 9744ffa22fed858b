/*
 * The spawner starts the commands of `agent-sandbox-ctl exec`. It is a copy of the command's process, made when that
 * was fully confined. So a later command is confined from its first instruction, has the same syscall supervisor, and
 * is in the same Landlock domain. In a domain of its own it could not signal or debug the jail's other processes.
 */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "enter.h"

enum { SPAWNER_FD = 3, COMMAND_MAX = 16 * 1024 * 1024 };

/* Like fork, but `enter` is the parent, so that it learns how the new process ends. */
static pid_t fork_sibling(void)
{
    return (pid_t)syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
}

/* The jail can neither trace an undumpable process nor take its descriptors. */
static void set_dumpable(bool dumpable)
{
    if (prctl(PR_SET_DUMPABLE, dumpable, DUMPABLE_IN_EARNEST, 0, 0) < 0)
        die_errno("cannot shield the process that starts further commands");
}

static void report_birth(int socket, int session, pid_t pid)
{
    if (!write_all(socket, &(Birth){session, pid}, sizeof(Birth)))
        _exit(EXIT_OUR_FAILURE);
}

static Strings read_command(int file, const Strings *env)
{
    AUTO_BUF Buf bytes = {0};
    if (!read_back(file, COMMAND_MAX, &bytes))
        die_errno("cannot read the command");
    Strings command = strings_from(&bytes);
    const char *shell = env_get(env, "SHELL");
    if (!command.count)
        strings_add(&command, shell && *shell ? shell : "/bin/sh");
    return command;
}

/* It reports its own id, so that `enter` has that before it can end. It becomes dumpable only without the socket. */
static _Noreturn void become_session(const JailSpec *jail, const Strings *env, const JailReceived *request)
{
    const int *fds = request->frame.fds;
    const bool is_leader = setsid() >= 0;
    report_birth(SPAWNER_FD, request->number, getpid());
    for (int fd = 0; fd < 3; fd++)
        if (dup2(fds[fd], fd) < 0)
            _exit(EXIT_OUR_FAILURE);
    const JailSpec spec = {.command = read_command(fds[SESSION_COMMAND], env), .dir = jail->dir};
    close_from(SPAWNER_FD);
    if (!is_leader || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
        (isatty(STDIN_FILENO) && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0))
        die_errno("cannot give the command a session of its own");
    set_dumpable(true);
    run_command(&spec, env);
}

/* Its signals stay blocked. It ends when `enter` does, as the socket then closes. */
static _Noreturn void serve(const JailSpec *spec, const Strings *env, int socket)
{
    if (!arrange_descriptors((const int[]){-1, -1, -1, socket}, SPAWNER_FD + 1) || chdir("/") < 0)
        _exit(EXIT_OUR_FAILURE);
    (void)prctl(PR_SET_NAME, "enter-spawner");
    for (;;) {
        AUTO_RECEIVED JailReceived request = {0};
        if (!jail_receive(SPAWNER_FD, &request, NO_DEADLINE))
            _exit(EXIT_OUR_FAILURE);
        errno = EMFILE;
        const pid_t pid = request.frame.fd_count == SESSION_FDS ? fork_sibling() : -1;
        if (pid == 0)
            become_session(spec, env, &request);
        if (pid < 0)
            report_birth(SPAWNER_FD, request.number, -errno);
    }
}

/* If there is no room for another process, the command still runs, and only `exec` fails. */
void spawner_start(const JailSpec *spec, const Strings *env, int socket)
{
    set_dumpable(false);
    const pid_t pid = fork_sibling();
    if (pid == 0)
        serve(spec, env, socket);
    if (pid > 0)
        report_birth(socket, SPAWNER_ITSELF, pid);
    close(socket);
    set_dumpable(true);
}
