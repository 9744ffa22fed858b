#include "jail/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "base/thread.h"

/* DRAIN_MAX is the most that a pipe can be made to hold by default. */
enum { CHUNK = 64 * 1024, DRAIN_MAX = 1024 * 1024, BACKGROUND_US = 200000 };

typedef struct {
    pthread_t thread;
    int from, to, problem;
} Output;

static struct {
    int master, input;
    int ended; /* readable once the command has ended */
    Output outputs[3];
    size_t output_count;
    struct termios saved;
    bool is_raw;
} streams = {.master = -1};

bool streams_want_terminal(void)
{
    struct stat out;
    return isatty(STDIN_FILENO) && fstat(STDOUT_FILENO, &out) == 0 && !S_ISFIFO(out.st_mode) && !S_ISSOCK(out.st_mode);
}

static bool is_in_background(void)
{
    const pid_t holder = tcgetpgrp(STDIN_FILENO);
    return holder > 0 && holder != getpgrp();
}

bool terminal_attach(void)
{
    struct winsize size;
    if (streams.master < 0)
        return true;
    if (ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        (void)ioctl(streams.master, TIOCSWINSZ, &size);
    if (streams.is_raw || is_in_background() || tcgetattr(STDIN_FILENO, &streams.saved) < 0)
        return streams.is_raw;
    struct termios raw = streams.saved;
    cfmakeraw(&raw);
    return streams.is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
}

/* This fails only if the terminal has gone. */
void terminal_restore(void)
{
    if (streams.is_raw)
        (void)tcsetattr(STDIN_FILENO, TCSADRAIN, &streams.saved);
    streams.is_raw = false;
}

/* In the background, reading a terminal gives EIO, because SIGTTIN is blocked. */
static bool may_read_again(void)
{
    if (errno == EIO && is_in_background())
        return usleep(BACKGROUND_US) == 0;
    return errno == EAGAIN && wait_ready(STDIN_FILENO, POLLIN, NO_DEADLINE);
}

static void *copy_input(void *unused)
{
    static char chunk[CHUNK];
    for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, chunk, sizeof chunk))) != 0;)
        if (got < 0 ? !may_read_again() : !write_all(streams.input, chunk, (size_t)got))
            break;
    if (streams.input != streams.master)
        close(streams.input);
    return unused;
}

/* If the reader has gone, closing the pipe gives the command SIGPIPE. */
static void *copy_output(void *argument)
{
    Output *output = argument;
    AUTO_FREE char *chunk = xmalloc(CHUNK);
    struct pollfd watched[] = {{output->from, POLLIN, 0}, {streams.ended, POLLIN, 0}};
    for (ssize_t drained = 0; drained < DRAIN_MAX && TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0;) {
        const ssize_t got = read(output->from, chunk, CHUNK);
        if (got < 0 && errno == EAGAIN && !watched[1].revents)
            continue;
        if (got > 0 && !write_all(output->to, chunk, (size_t)got))
            output->problem = errno;
        if (got <= 0 || output->problem)
            break;
        drained += watched[1].revents ? got : 0;
    }
    if (output->from != streams.master)
        close(output->from);
    return NULL;
}

static void start_output(int from, int to)
{
    Output *output = &streams.outputs[streams.output_count++];
    *output = (Output){.from = from, .to = to};
    if (fcntl(from, F_SETFL, O_NONBLOCK) < 0 || !thread_start(&output->thread, copy_output, output))
        die_errno("cannot start a thread; check ulimit -u");
}

/* Returns the command's end. */
static int pipe_for(int number)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    if (number == STDIN_FILENO)
        streams.input = ends[1];
    else
        start_output(ends[0], number);
    return ends[number != STDIN_FILENO];
}

/* After 2>&1 both share a pipe, and so keep their order. */
static bool are_outputs_joined(void)
{
    struct stat out, errors;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 && same_file(&out, &errors);
}

/* In the background, the terminal's modes are those of some other program, so the new one keeps its defaults. */
static void start_terminal(int master)
{
    streams.input = streams.master = master;
    if (terminal_attach() && tcsetattr(master, TCSANOW, &streams.saved) < 0)
        die_errno("cannot set up the command's terminal");
    start_output(master, isatty(STDOUT_FILENO) ? STDOUT_FILENO : isatty(STDERR_FILENO) ? STDERR_FILENO : STDIN_FILENO);
}

void streams_start(int master, int slave, int given[3])
{
    if ((streams.ended = eventfd(0, EFD_CLOEXEC)) < 0)
        die_errno("cannot make an event descriptor");
    if (master >= 0)
        start_terminal(master);
    for (int fd = 0; fd < 3; fd++) {
        const int shared = slave >= 0 && isatty(fd)                      ? slave
                           : fd == STDERR_FILENO && are_outputs_joined() ? given[STDOUT_FILENO]
                                                                         : -1;
        if ((given[fd] = shared < 0 ? pipe_for(fd) : fcntl(shared, F_DUPFD_CLOEXEC, 3)) < 0)
            die_errno("cannot pass descriptor %d", fd);
    }
    if (!thread_start(NULL, copy_input, NULL))
        die_errno("cannot start a thread; check ulimit -u");
}

bool streams_finish(void)
{
    int problem = eventfd_write(streams.ended, 1) < 0 ? errno : 0;
    for (size_t i = 0; !problem && i < streams.output_count; i++)
        problem = pthread_join(streams.outputs[i].thread, NULL);
    terminal_restore();
    for (size_t i = 0; !problem && i < streams.output_count; i++)
        problem = streams.outputs[i].problem == EPIPE ? 0 : streams.outputs[i].problem;
    if (problem)
        warn("some of the command's output was lost: %s", strerror(problem));
    return !problem;
}
