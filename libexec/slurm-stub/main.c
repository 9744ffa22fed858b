/* Stands in for every Slurm command inside the jail, and relays it to the chaperon. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "slurm/protocol.h"

static const char usage[] = "Usage: COMMAND [ARG...], where COMMAND is a link to slurm-stub named sbatch, squeue, ...\n"
                            "Relays a Slurm command from inside a jail to the chaperon outside.\n";

/* If a standard descriptor were closed, our socket would get its number and be sent as the command's stream. */
static void fill_standard_descriptors(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            die_errno("cannot open /dev/null");
}

static bool send_call(int socket, const char *command, char *const *arguments)
{
    SlurmCall call = {.command = xstrdup(command), .env = env_current(), .dir = getcwd(NULL, 0), .umask = umask(0)};
    umask(call.umask);
    if (!call.dir)
        call.dir = xstrdup("/");
    strings_add_all(&call.arguments, arguments);
    for (size_t i = 0; i < SLURM_LIMIT_COUNT; i++) {
        struct rlimit limit;
        call.limits[i] = getrlimit(slurm_limits[i], &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
    }
    AUTO_BUF Buf body = {0};
    slurm_call_encode(&call, &body);
    slurm_call_free(&call);
    return frame_send(socket, &body, (const int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, 3, NO_DEADLINE);
}

/* read_file is not used, because it accepts only regular files and a script may be a pipe. */
static bool read_any(const char *path, Buf *out)
{
    AUTO_CLOSE const int fd = !*path || equal(path, "/dev/stdin") ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (fd < 0)
        return false;
    while (!read_all(fd, SLURM_FILE_MAX - out->size, out))
        if (errno != EAGAIN || !wait_ready(fd, POLLIN, NO_DEADLINE))
            return false;
    return true;
}

/*
 * Resolves symlinks and checks access. For a file that does not exist yet, the nearest existing directory is checked.
 */
static bool locate(const char *path, int mode, Buf *out)
{
    AUTO_FREE char *known = xstrdup(path);
    AUTO_FREE char *real = NULL;
    struct stat link;
    while (!(real = realpath(known, NULL))) {
        char *slash = strrchr(known, '/');
        if (errno != ENOENT || mode != W_OK || !slash || lstat(known, &link) == 0)
            return false;
        slash[slash == known] = '\0';
    }
    const char *rest = path + strlen(known);
    if (mode == W_OK && !*rest && is_dir(real)) {
        errno = EISDIR;
        return false;
    }
    AUTO_FREE char *joined = format("%s/%s", real, rest);
    AUTO_FREE char *tidy = path_tidy(joined);
    buf_text(out, tidy);
    return access(real, mode) == 0;
}

/*
 * Runs salloc's command. Like salloc, this forwards only SIGHUP and SIGTERM: the terminal sends its signals directly.
 */
static uint32_t run_command(const Buf *question, int signals)
{
    Reader in = reader_of(question->data, question->size);
    AUTO_STRINGS Strings variables = get_strings(&in);
    AUTO_STRINGS Strings command = get_strings(&in);
    sigset_t none;
    const pid_t pid = reader_done(&in) && command.count && sigemptyset(&none) == 0 ? fork() : -1;
    if (pid < 0)
        die_errno("salloc: cannot start the command");
    if (pid == 0) {
        FOR_EACH (variable, &variables)
            putenv(*variable);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execvp(command.items[0], command.items);
        die_with(1, "salloc: cannot run %s: %s", command.items[0], strerror(errno));
    }
    int status = 0;
    struct signalfd_siginfo info;
    while (waitpid(pid, &status, WNOHANG) == 0 && read(signals, &info, sizeof info) == sizeof info)
        if (info.ssi_signo == SIGHUP || info.ssi_signo == SIGTERM)
            kill(pid, (int)info.ssi_signo);
    return (uint32_t)status;
}

/* The command is killed when we end. */
static int pipe_from(const SlurmNote *question)
{
    Reader in = reader_of(question->bytes.data, question->bytes.size);
    AUTO_STRINGS Strings command = get_strings(&in);
    int ends[2];
    errno = EBADMSG;
    if (!reader_done(&in) || !command.count || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    AUTO_CLOSE int output = ends[0];
    AUTO_CLOSE const int input = ends[1];
    const int fds[] = {question->fd, input, STDERR_FILENO};
    const pid_t pid = spawn(&(Spawn){.argv = command.items, .env = environ, .fds = fds, .fd_count = COUNT(fds)});
    return pid < 0 ? -1 : take_fd(&output);
}

static bool answer(int socket, const SlurmNote *question, int signals)
{
    AUTO_NOTE SlurmNote reply = {.kind = SLURM_ANSWER, .fd = -1};
    const char *path = question->bytes.data;
    bool done = true;
    if (question->kind == SLURM_RUN) {
        reply.number = run_command(&question->bytes, signals);
    } else if (question->kind == SLURM_READ) {
        done = read_any(path, &reply.bytes);
    } else if (question->kind == SLURM_OPEN || question->kind == SLURM_PIPE) {
        reply.fd = question->kind == SLURM_PIPE ? pipe_from(question) : open(path, (int)question->number, 0666);
        done = reply.fd >= 0;
    } else {
        done = locate(path, (int)question->number, &reply.bytes);
    }
    if (!done) {
        reply.number = (uint32_t)errno;
        buf_free(&reply.bytes);
    }
    return slurm_note_send(socket, &reply, NO_DEADLINE);
}

/* Signals that the caller had ignored, as nohup does, stay ignored. */
static int catch_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    struct sigaction action;
    for (int number = 1; number < SIGRTMIN; number++)
        if (slurm_relays(number) && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, number);
    const int fd = sigprocmask(SIG_BLOCK, &set, NULL) == 0 ? signalfd(-1, &set, SFD_CLOEXEC) : -1;
    if (fd < 0)
        die_errno("cannot catch signals");
    return fd;
}

/* A failure to send is ignored, because the next read reports that the chaperon has gone. */
static void relay_signal(int socket, int signals)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info || info.ssi_signo == SIGCHLD)
        return;
    slurm_note_send(socket, &(SlurmNote){.kind = SLURM_SIGNAL, .number = info.ssi_signo, .fd = -1}, NO_DEADLINE);
    if (info.ssi_signo == SIGTSTP && raise(SIGSTOP) != 0)
        die_errno("cannot stop");
}

/* Returns only if the chaperon goes away. */
static void converse(int socket)
{
    struct pollfd watched[] = {{socket, POLLIN, 0}, {-1, POLLIN, 0}};
    while (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0) {
        if (watched[1].revents)
            relay_signal(socket, watched[1].fd);
        if (!watched[0].revents)
            continue;
        AUTO_NOTE SlurmNote note;
        if (!slurm_note_receive(socket, &note, NO_DEADLINE))
            return;
        if (note.kind == SLURM_EXIT)
            exit_like((int)note.number);
        if (note.kind == SLURM_RELAY)
            watched[1].fd = watched[1].fd < 0 ? catch_signals() : watched[1].fd;
        else if (!answer(socket, &note, watched[1].fd))
            return;
    }
}

int main(int argc, char **argv)
{
    const char *command = argc > 0 ? path_name(argv[0]) : "slurm-stub";
    if (equal(command, "slurm-stub")) {
        help_if_asked(argc, argv, usage);
        die("slurm-stub answers to the name of a Slurm command; see --help");
    }
    fill_standard_descriptors();
    AUTO_FREE char *path = jail_file(SLURM_SOCKET_NAME);
    const int socket = unix_connect(path);
    if (socket < 0 && errno == ENOENT)
        die_with(1,
                 "%s: Slurm is not offered in this jail. This is policy, not a passing fault; the user can set "
                 "SLURM_SCOPE = project",
                 command);
    if (socket < 0)
        die_errno("%s: cannot reach the chaperon at %s", command, path);
    if (send_call(socket, command, argv + 1))
        converse(socket);
    die("%s: the chaperon ended before it answered. It starts again with the next command; check with squeue whether "
        "this one took effect",
        command);
}
