#include "base/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

enum { ROUNDS_MAX = 100, DEPTH_MAX = 100000, END_ROUNDS_MAX = 5000 };

/* Returns 0 if the process has exited. Its name may contain any character, so parsing starts at the last ')'. */
static pid_t parent_of(pid_t pid)
{
    AUTO_FREE char *path = format("/proc/%d/stat", pid);
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    const char *after_name = text ? strrchr(text, ')') : NULL;
    return after_name && strlen(after_name) > strlen(") S ") ? (pid_t)strtol(after_name + strlen(") S "), NULL, 10) : 0;
}

static bool pids_have(const Pids *pids, pid_t pid)
{
    for (size_t i = 0; pids && i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

static bool has_children(void)
{
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

Pids other_processes(void)
{
    Pids all = {0};
    AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    uint64_t pid;
    for (const struct dirent *entry; proc && (entry = next_entry(proc));)
        if (parse_unsigned(entry->d_name, INT32_MAX, &pid) && (pid_t)pid != getpid())
            PUSH(&all, (pid_t)pid);
    return all;
}

Pids descendants(const Pids *spared)
{
    const Pids all = has_children() ? other_processes() : (Pids){0};
    Pids parents = {0}, found = {0};
    for (size_t i = 0; i < all.count; i++)
        PUSH(&parents, parent_of(all.items[i]));
    for (size_t next = 0; next <= found.count && next <= all.count; next++) {
        const pid_t parent = next ? found.items[next - 1] : getpid();
        for (size_t i = 0; i < all.count; i++)
            if (parents.items[i] == parent && !pids_have(spared, all.items[i]))
                PUSH(&found, all.items[i]);
    }
    free(all.items);
    free(parents.items);
    return found;
}

bool is_descendant(pid_t pid)
{
    for (int depth = 0; pid > 1 && depth < DEPTH_MAX; depth++)
        if ((pid = parent_of(pid)) == getpid())
            return true;
    return false;
}

/* Errors from kill are ignored, because a process may have just exited. */
void descendants_signal(int number, const Pids *spared)
{
    Pids done = {0};
    for (size_t round = 0, before = SIZE_MAX; round < ROUNDS_MAX && done.count != before; round++) {
        const Pids found = descendants(spared);
        before = done.count;
        FOR_EACH (pid, &found)
            if (!pids_have(&done, *pid) && kill(*pid, number) == 0)
                PUSH(&done, *pid);
        free(found.items);
    }
    free(done.items);
}

/* The number of rounds is limited, because a process that is blocked on a dead file server cannot be killed. */
void descendants_end(const Pids *spared)
{
    for (int round = 0; round < END_ROUNDS_MAX; round++) {
        const Pids found = descendants(spared);
        AUTO_FREE pid_t *items = found.items;
        if (!found.count)
            return;
        for (size_t i = 0; i < found.count; i++)
            (void)kill(items[i], SIGKILL);
        usleep(1000);
        for (size_t i = 0; i < found.count; i++)
            (void)waitpid(items[i], NULL, WNOHANG | __WALL);
    }
}
