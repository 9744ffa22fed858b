/*
 * Finds the work that the command left running, which would have gone on outside a jail. Helpers and daemons that
 * programs start for their own use are no loss, and naming them would make most runs noisy.
 */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "enter.h"
#include "seccomp/notify.h"

enum { SETTLE_MS = 150, LOOK_US = 3000, NAMED_MAX = 5, SHOWN_BYTES = 48, PROCESSES_MAX = 1000 };

typedef struct {
    pid_t pid, parent, session;
    bool has_terminal, ignores_hang_up, is_git;
} Process;
typedef LIST(Process) Processes;

static char *process_file(pid_t pid, const char *name)
{
    return format("/proc/%d/%s", pid, name);
}

/* Leaves out one that has ended. The fields follow the last ')', as the name may contain any character. */
static void add_process(Processes *all, pid_t pid)
{
    enum { STATE, PARENT, SESSION = 3, TERMINAL, IGNORED = 30 };
    AUTO_FREE char *path = process_file(pid, "stat");
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    const char *rest = text ? strrchr(text, ')') : NULL;
    AUTO_STRINGS Strings fields = split(rest ? rest + 1 : NULL, " ");
    if (!rest || fields.count <= IGNORED || equal(fields.items[STATE], "Z"))
        return;
    PUSH(all, (Process){.pid = pid,
                        .parent = (pid_t)strtol(fields.items[PARENT], NULL, 10),
                        .session = (pid_t)strtol(fields.items[SESSION], NULL, 10),
                        .has_terminal = !equal(fields.items[TERMINAL], "0"),
                        .ignores_hang_up = strtoull(fields.items[IGNORED], NULL, 10) >> (SIGHUP - 1) & 1,
                        .is_git = strstr(text, " (git) ")});
}

/* As tmux and screen do. */
static bool serves_a_terminal(const Process *process, const Processes *all)
{
    FOR_EACH (child, all)
        if (child->parent == process->pid && child->has_terminal)
            return true;
    return false;
}

/*
 * A daemon such as gpg-agent leaves its session, and moves to / or to its own hidden directory, or makes itself
 * undumpable so that we cannot tell. Git's stay in the repository.
 */
static bool is_daemon(const Process *process, const Processes *all, const JailSpec *spec)
{
    AUTO_FREE char *path = process_file(process->pid, "cwd");
    AUTO_FREE char *dir = read_link(AT_FDCWD, path);
    const bool has_moved = !dir || (!starts_with(dir, spec->dir) && (equal(dir, "/") || strstr(dir, "/.")));
    return process->session != getsid(0) && !process->has_terminal && (has_moved || process->is_git) &&
           !serves_a_terminal(process, all);
}

/* A helper such as an MCP server talked to its parent on its input or output, and has now lost the other end. */
static bool is_helper(const Process *process)
{
    for (int number = STDIN_FILENO; number <= STDOUT_FILENO; number++) {
        AUTO_CLOSE const int fd = copy_descriptor_of(process->pid, number);
        if (fd >= 0 && poll(&(struct pollfd){.fd = fd}, 1, 0) > 0)
            return true;
    }
    return false;
}

static bool is_work(const Process *process, const Processes *all, const JailSpec *spec)
{
    const bool is_nohup = process->ignores_hang_up && !(spec->ignored >> (SIGHUP - 1) & 1);
    return process->parent == getpid() && !is_daemon(process, all, spec) && (is_nohup || !is_helper(process));
}

static Pids find_work(const JailSpec *spec, const Pids *sessions)
{
    Pids found = descendants(sessions), work = {0};
    Processes all = {0};
    for (size_t i = 0; i < MIN(found.count, PROCESSES_MAX); i++)
        add_process(&all, found.items[i]);
    FOR_EACH (process, &all)
        if (is_work(process, &all, spec))
            PUSH(&work, process->pid);
    free(found.items);
    free(all.items);
    return work;
}

static void add_command_line(Strings *names, pid_t pid)
{
    AUTO_FREE char *path = process_file(pid, "cmdline");
    AUTO_CLOSE const int file = open(path, O_RDONLY | O_CLOEXEC);
    char start[SHOWN_BYTES + 1] = "";
    const ssize_t size = read(file, start, SHOWN_BYTES);
    for (ssize_t i = 0; i < size; i++)
        start[i] = start[i] ? start[i] : ' ';
    AUTO_FREE char *line = trimmed(start, strlen(start));
    strings_take(names, format("\"%s%s\"", line, size == SHOWN_BYTES ? "..." : ""));
}

/* What is about to end by itself gets a moment for that. A run that left nothing does not wait. */
void report_leftovers(const JailSpec *spec, const Pids *sessions)
{
    Pids work = find_work(spec, sessions);
    for (const int64_t deadline = now_ms() + SETTLE_MS; work.count && now_ms() < deadline;) {
        free(work.items);
        usleep(LOOK_US);
        work = find_work(spec, sessions);
    }
    AUTO_STRINGS Strings names = {0};
    for (size_t i = 0; i < MIN(work.count, NAMED_MAX); i++)
        add_command_line(&names, work.items[i]);
    if (work.count > NAMED_MAX)
        strings_take(&names, format("and %zu more", work.count - NAMED_MAX));
    AUTO_FREE char *text = strings_join(&names, ", ");
    if (work.count)
        (void)jail_send(JAIL_CONTROL_FD, JAIL_LEFTOVERS, 0, text, NULL, 0);
    free(work.items);
}
