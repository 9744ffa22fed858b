#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"

/* The same number on every architecture; old headers lack the name. */
enum { CLOSE_RANGE_CALL = 436, CAPTURE_MAX = 64 * 1024 * 1024 };

Descriptors open_descriptors(void)
{
    AUTO_CLOSEDIR DIR *dir = opendir("/proc/self/fd");
    if (!dir)
        die_errno("cannot list open descriptors in /proc/self/fd");
    Descriptors found = {0};
    uint64_t fd;
    for (const struct dirent *entry; (entry = next_entry(dir));)
        if (parse_unsigned(entry->d_name, INT_MAX, &fd) && (int)fd != dirfd(dir))
            PUSH(&found, (int)fd);
    return found;
}

void require_free_descriptors(size_t count)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        die_errno("cannot read the limit on open files");
    Descriptors open = limit.rlim_cur > count ? open_descriptors() : (Descriptors){0};
    free(open.items);
    if (limit.rlim_cur <= open.count + count)
        die("too few descriptors are free; raise `ulimit -n` to %zu or more", open.count + 2 * count);
}

bool raise_descriptor_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0;
}

static bool try_to_close_from(int first)
{
    if (syscall(CLOSE_RANGE_CALL, first, ~0U, 0) == 0)
        return true;
    AUTO_CLOSEDIR DIR *dir = opendir("/proc/self/fd");
    uint64_t fd;
    for (const struct dirent *entry; dir && (entry = next_entry(dir));)
        if (parse_unsigned(entry->d_name, INT_MAX, &fd) && (int)fd >= first && (int)fd != dirfd(dir))
            close((int)fd);
    return dir != NULL;
}

void close_from(int first)
{
    if (!try_to_close_from(first))
        die_errno("cannot list open descriptors in /proc/self/fd");
}

/* Writing to one of these fails, as it would have while it was closed. */
void reserve_standard_descriptors(void)
{
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) != fd)
            die_errno("cannot open /dev/null");
}

bool set_inheritable(int fd, bool inheritable)
{
    return fcntl(fd, F_SETFD, inheritable ? 0 : FD_CLOEXEC) == 0;
}

/* Every source is first moved above the targets, so that placing one cannot overwrite another. */
bool arrange_descriptors(const int *fds, size_t count)
{
    const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int moved[count];
    for (size_t i = 0; i < count; i++)
        moved[i] = fcntl(fds[i] >= 0 ? fds[i] : null, F_DUPFD, (int)count);
    for (size_t i = 0; i < count; i++)
        if (dup2(moved[i], (int)i) < 0)
            return false;
    return try_to_close_from((int)count);
}

static bool place_descriptors(const Spawn *what)
{
    const size_t count = MAX(what->fd_count, 3);
    int fds[count];
    for (size_t i = 0; i < count; i++)
        fds[i] = i < what->fd_count ? what->fds[i] : -1;
    return arrange_descriptors(fds, count);
}

bool is_users_signal(int number)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    for (size_t i = 0; i < COUNT(numbers); i++)
        if (numbers[i] == number)
            return true;
    return number >= SIGRTMIN;
}

bool was_terminated(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
}

static bool reset_signals(bool is_shielded)
{
    sigset_t mask;
    sigemptyset(&mask);
    for (int number = 1; number < NSIG; number++) {
        /* SIGKILL, SIGSTOP and libc's own signals refuse, and need no reset. */
        (void)signal(number, SIG_DFL);
        if (is_shielded && is_users_signal(number))
            sigaddset(&mask, number);
    }
    return sigprocmask(SIG_SETMASK, &mask, NULL) == 0;
}

/* Until it execs, the child shares our memory. So it must never die(), and leaves its errno in `cause` instead. */
static _Noreturn void become(const Spawn *what, pid_t parent, volatile int *cause)
{
    char *const no_env[] = {NULL};
    const bool tied = what->outlives_us || (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
    if (tied && (!what->own_session || setsid() >= 0) && chdir(what->dir ? what->dir : "/") == 0 &&
        place_descriptors(what) && reset_signals(what->is_shielded))
        execve(what->argv[0], what->argv, what->env ? what->env : no_env);
    *cause = errno;
    _exit(EXIT_NOT_FOUND);
}

/* Every signal, except those that would end us anyway. The user can still interrupt an exec that stalls. */
static bool signals_to_hold(sigset_t *set)
{
    static const int ending[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction action;
    bool is_made = sigfillset(set) == 0;
    for (size_t i = 0; i < COUNT(ending); i++)
        if (sigaction(ending[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            is_made &= sigdelset(set, ending[i]) == 0;
    return is_made;
}

/*
 * After a fork, every page that we write to would fault once more, which costs a launch a millisecond per helper. So
 * this uses vfork, with signals blocked so that no handler of ours runs in the child.
 */
pid_t spawn(const Spawn *what)
{
    sigset_t held, before;
    volatile int cause = 0;
    const pid_t parent = getpid();
    if (!signals_to_hold(&held) || (errno = pthread_sigmask(SIG_BLOCK, &held, &before)) != 0)
        return -1;
    const pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        become(what, parent, &cause); // NOLINT(clang-analyzer-unix.Vfork)
    const int problem = pid < 0 ? errno : cause;
    if (pid > 0 && problem)
        wait_for(pid);
    errno = pthread_sigmask(SIG_SETMASK, &before, NULL) ? EINVAL : problem;
    return problem ? -1 : pid;
}

int wait_for(pid_t pid)
{
    int status;
    return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? -1 : status;
}

bool child_has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static bool collect(int fd, int64_t deadline, Buf *output)
{
    char chunk[4096];
    while (now_ms() < deadline && output->size < CAPTURE_MAX && wait_ready(fd, POLLIN, deadline)) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (got <= 0)
            return got == 0;
        buf_add(output, chunk, (size_t)got);
    }
    return false;
}

/* A program can close its output and then hang. */
static bool wait_until(pid_t pid, int64_t deadline, int *status)
{
    for (useconds_t pause = 50;; pause = MIN(2 * pause, 20000)) {
        const pid_t ended = waitpid(pid, status, WNOHANG);
        if (ended != 0 || now_ms() >= deadline)
            return ended > 0;
        usleep(pause);
    }
}

int wait_or_kill(pid_t pid, int64_t deadline)
{
    int status;
    if (deadline && wait_until(pid, deadline, &status))
        return status;
    /* One stuck on a dead file server may not even die, so the wait for it is bounded too. */
    if (kill(-pid, SIGKILL) == 0)
        wait_until(pid, now_ms() + 200, &status);
    errno = ETIMEDOUT;
    return -1;
}

int run_captured(const Spawn *what, int64_t deadline, Buf *output)
{
    int ends[2];
    buf_text(output, "");
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    AUTO_CLOSE const int reads = ends[0];
    Spawn child = *what;
    child.fds = (const int[]){-1, ends[1], ends[1]};
    child.fd_count = 3;
    child.own_session = true;
    const pid_t pid = spawn(&child);
    close_at_exit(&ends[1]);
    return pid < 0 ? -1 : wait_or_kill(pid, collect(reads, deadline, output) ? deadline : 0);
}

char *ending_text(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return format("was killed by signal %d (%s)", WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
    return format("exited with status %d", WEXITSTATUS(wait_status));
}

char *failure_text(int result)
{
    if (result >= 0)
        return ending_text(result);
    return errno == ETIMEDOUT ? xstrdup(NO_ANSWER_IN_TIME) : format("could not be started (%s)", strerror(errno));
}

int relayed_signal(int wait_status)
{
    const int number = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) - 128 : 0;
    return number > 0 && number < NSIG ? number : 0;
}

int shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void exit_like(int wait_status)
{
    const struct rlimit no_core = {0, 0};
    if (WIFSIGNALED(wait_status) && setrlimit(RLIMIT_CORE, &no_core) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, WTERMSIG(wait_status));
        (void)signal(WTERMSIG(wait_status), SIG_DFL);
        if (sigprocmask(SIG_UNBLOCK, &only, NULL) == 0)
            (void)raise(WTERMSIG(wait_status));
    }
    exit(shell_status(wait_status));
}
