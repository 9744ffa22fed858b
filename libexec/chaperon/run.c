/* Runs one of Slurm's programs for a call. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/process.h"
#include "base/system.h"
#include "submit.h"

enum { FIRST_TICK_MS = 250, LAST_TICK_MS = 64000, GRACE_MS = 5000, NOTE_MS = 10000, FILES_MIN = 256 };
enum { SAME_SIGNAL_NS = 100 * 1000 * 1000 };

typedef struct {
    Call *call;
    Command *command;
    Buf *output;
    int pipe;
    int64_t tick_ms, tick_at, kill_at;
} Running;

const char *caller_zone(const Call *call)
{
    const char *zone = env_get(&call->asked.env, "TZ");
    return zone && *zone != '/' && !strpbrk(zone, ":.") ? zone : NULL;
}

static Strings environment_for(const Call *call, const Command *command)
{
    Strings env = {0};
    FOR_EACH (variable, &command->env)
        env_put(&env, *variable);
    FOR_EACH (variable, &call->chaperon->site.env)
        env_put(&env, *variable);
    if (env_get(&command->shown, "PATH"))
        env_set(&env, "PATH", env_get(&command->shown, "PATH"));
    if (command->dir)
        env_set(&env, "PWD", command->dir);
    if (caller_zone(call))
        env_set(&env, "TZ", caller_zone(call));
    return env;
}

/*
 * Slurm gives a job the resource limits of the submitting program, so this process adopts the jail's. They never exceed
 * our own hard limits.
 */
static void adopt_limits(const Call *call)
{
    for (size_t i = 0; i < SLURM_LIMIT_COUNT; i++) {
        struct rlimit limit;
        const rlim_t least = slurm_limits[i] == RLIMIT_NOFILE  ? FILES_MIN
                             : slurm_limits[i] == RLIMIT_STACK ? 1 << 20
                                                               : 0;
        /* The jail may not raise the core limit, which would let it make a program outside write a core file. */
        if (getrlimit(slurm_limits[i], &limit) < 0 ||
            (slurm_limits[i] == RLIMIT_CORE && call->asked.limits[i] > limit.rlim_cur))
            continue;
        limit.rlim_cur = MIN(MAX(call->asked.limits[i], least), limit.rlim_max);
        if (setrlimit(slurm_limits[i], &limit) < 0)
            tell(call, "cannot pass on a resource limit: %s", strerror(errno));
    }
}

/* A blocked SIGCONT still resumes us, and stays pending for came_from_slurm. */
static void hold_continues(void)
{
    sigset_t only;
    if (sigemptyset(&only) < 0 || sigaddset(&only, SIGCONT) < 0 || sigprocmask(SIG_BLOCK, &only, NULL) < 0)
        die_errno("cannot block a signal");
}

static void start(Call *call, Command *command, int output)
{
    const char *name = command->program ? command->program : call->asked.command;
    const char *path = env_get(&call->chaperon->site.programs, name);
    if (!path)
        refuse(call, "%s is not installed on this host", name);
    AUTO_STRINGS Strings argv = {0};
    const bool is_wrapped = command->submits && is_wrapper(call, name);
    const char *check = is_wrapped ? quoting_check(command, name) : NULL;
    strings_add(&argv, path);
    if (check)
        strings_add(&argv, check);
    FOR_EACH (argument, &command->arguments)
        strings_add(&argv, *argument);
    AUTO_STRINGS Strings env = environment_for(call, command);
    if (command->submits)
        adopt_limits(call);
    const int fds[] = {command->input ? command->input : call->fds[0], output, command->is_our_own ? -1 : call->fds[2]};
    command->started = time(NULL);
    command->pid = spawn(&(Spawn){.argv = argv.items,
                                  .env = env.items,
                                  .dir = command->dir,
                                  .fds = fds,
                                  .fd_count = COUNT(fds),
                                  .own_session = true});
    if (command->pid < 0)
        refuse(call, "cannot run %s: %s", path, strerror(errno));
    command->target = is_wrapped ? -command->pid : command->pid;
    if (command->relays) {
        hold_continues();
        call->relay_to = command->target;
        slurm_note_send(call->socket, &(SlurmNote){.kind = SLURM_RELAY, .fd = -1}, now_ms() + NOTE_MS);
    }
}

/* Slurm signals all of a step's processes. If this one is among them, so is the command, which needs no second copy. */
static bool came_from_slurm(Call *call, int number)
{
    sigset_t only;
    const bool came = call->chaperon->site.allocation.count && (is_users_signal(number) || number == SIGCONT) &&
                      sigemptyset(&only) == 0 && sigaddset(&only, number) == 0 &&
                      sigtimedwait(&only, NULL, &(struct timespec){.tv_nsec = SAME_SIGNAL_NS}) == number;
    call->is_terminated |= came && number == SIGTERM;
    return came;
}

static void hear_caller(Call *call)
{
    AUTO_NOTE SlurmNote note;
    if (!slurm_note_receive(call->socket, &note, now_ms() + NOTE_MS) || note.kind != SLURM_SIGNAL) {
        close_at_exit(&call->socket);
        call->socket = -1;
    } else if (call->relay_to && slurm_relays((int)note.number) && !came_from_slurm(call, (int)note.number)) {
        /* The kernel ignores SIGTSTP for a process that is alone in its session, so SIGSTOP is sent instead. */
        kill(call->relay_to, note.number == SIGTSTP ? SIGSTOP : (int)note.number);
    }
}

static void read_output(Running *running)
{
    char chunk[64 * 1024];
    const ssize_t got = TEMP_FAILURE_RETRY(read(running->pipe, chunk, sizeof chunk));
    buf_add(running->output, chunk, got > 0 ? (size_t)got : 0);
    if (got <= 0)
        close(take_fd(&running->pipe));
    if (running->command->on_output)
        running->command->on_output(running->call, running->command, running->output, got <= 0);
}

/* Stops the command once the caller has gone. sbatch gets no SIGTERM, so that its job still reaches the ledger. */
static void mind_the_time(Running *running)
{
    Command *command = running->command;
    if (running->call->socket < 0 && running->kill_at == NO_DEADLINE) {
        running->kill_at = now_ms() + GRACE_MS;
        const bool knows = command->relays && (running->call->is_terminated || was_terminated());
        if (!knows && (command->relays || !(command->submits || command->records)))
            kill(command->target, SIGTERM);
        if (!knows)
            kill(command->target, SIGCONT);
    }
    if (now_ms() >= running->kill_at) {
        kill(command->target, SIGKILL);
        /* A wrapper's daemon may hold the other end for ever. */
        close_at_exit(&running->pipe);
        running->pipe = -1;
    }
    if (command->on_tick && now_ms() >= running->tick_at) {
        running->tick_ms *= 2;
        const bool done = command->on_tick(running->call, command) || running->tick_ms > LAST_TICK_MS;
        running->tick_at = done ? NO_DEADLINE : now_ms() + running->tick_ms;
    }
}

static int child_signals(Call *call)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    const int fd = sigprocmask(SIG_BLOCK, &set, NULL) == 0 ? signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK) : -1;
    if (fd < 0)
        refuse(call, "cannot watch for a child: %s", strerror(errno));
    return fd;
}

static void await_something(Running *running, int children)
{
    Command *command = running->command;
    struct pollfd watched[] = {{running->call->socket, POLLIN, 0},
                               {running->pipe, POLLIN, 0},
                               {children, POLLIN, 0},
                               {command->on_event ? command->event_fd : -1, POLLIN, 0}};
    if (poll(watched, COUNT(watched), poll_timeout(MIN(running->tick_at, running->kill_at))) < 0)
        return;
    struct signalfd_siginfo info;
    if (watched[0].revents)
        hear_caller(running->call);
    if (watched[1].revents)
        read_output(running);
    if (watched[2].revents && read(children, &info, sizeof info) < 0)
        return;
    if (watched[3].revents && command->on_event) {
        command->on_event(running->call, command);
        command->on_event = NULL;
    }
    mind_the_time(running);
}

int run_into(Call *call, Command *command, Buf *output)
{
    int ends[2] = {-1, -1};
    if (output && pipe2(ends, O_CLOEXEC) < 0)
        refuse(call, "cannot make a pipe: %s", strerror(errno));
    AUTO_CLOSE const int children = child_signals(call);
    start(call, command, output ? ends[1] : call->fds[1]);
    close_at_exit(&ends[1]);
    const int64_t tick_at = command->on_tick ? now_ms() + FIRST_TICK_MS : NO_DEADLINE;
    Running running = {call, command, output, ends[0], FIRST_TICK_MS, tick_at, NO_DEADLINE};
    int status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
    while (running.pipe >= 0 || waitpid(command->pid, &status, WNOHANG) == 0)
        await_something(&running, children);
    if (command->relays)
        call->relay_to = 0;
    return status;
}

int run(Call *call, Command *command)
{
    AUTO_BUF Buf output = {0};
    return run_into(call, command, command->on_output ? &output : NULL);
}

Strings run_for_lines(Call *call, Command *command)
{
    AUTO_BUF Buf output = {0};
    const int status = run_into(call, command, &output);
    if (status != 0)
        finish(call, status);
    return split(output.data, "\n");
}
