#include "base/stall.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"
#include "base/thread.h"

enum { NOTICE_AFTER_S = 5 };

static sem_t ended;
static pthread_t watcher;
static bool is_watching;
static _Atomic pid_t awaited_process;

/* Which argument of a system call is its path, or -1. */
static int path_argument(long call)
{
    static const struct {
        long call;
        int argument;
    } calls[] = {
        {SYS_openat, 1}, {SYS_newfstatat, 1}, {SYS_statx, 1},  {SYS_readlinkat, 1}, {SYS_faccessat, 1}, {SYS_statfs, 0},
#ifdef SYS_lstat
        {SYS_lstat, 0},  {SYS_stat, 0},       {SYS_access, 0}, {SYS_readlink, 0},
#endif
    };
    for (size_t i = 0; i < COUNT(calls); i++)
        if (calls[i].call == call)
            return calls[i].argument;
    return -1;
}

/*
 * Finds the path that the main thread is blocked on, from /proc/PID/syscall. The memory may be unmapped meanwhile, so
 * it is read through /proc/PID/mem.
 */
static char *awaited_path(void)
{
    const pid_t other = awaited_process;
    AUTO_FREE char *dir = other ? format("/proc/%d", other) : xstrdup("/proc/self");
    AUTO_CLOSE const int process = open(dir, O_PATH | O_CLOEXEC);
    AUTO_FREE char *call = read_text(process, "syscall");
    AUTO_STRINGS Strings words = split(call, " ");
    const int argument = words.count > 3 ? path_argument(strtol(words.items[0], NULL, 10)) : -1;
    AUTO_CLOSE const int memory = argument < 0 ? -1 : openat(process, "mem", O_RDONLY | O_CLOEXEC);
    char path[PATH_MAX] = "";
    if (memory >= 0 && pread(memory, path, sizeof path - 1, (off_t)strtoull(words.items[1 + argument], NULL, 16)) < 0)
        return NULL;
    return *path ? xstrdup(path) : NULL;
}

static void *watch(void *unused)
{
    const struct timespec deadline = {time(NULL) + NOTICE_AFTER_S, 0};
    if (TEMP_FAILURE_RETRY(sem_timedwait(&ended, &deadline)) == 0)
        return unused;
    AUTO_FREE char *path = awaited_path();
    if (path)
        say("still waiting for %s, whose file server may be stalled; wait, or press Ctrl-C and leave it out of your "
            "grants and PATH",
            path);
    else
        say("still preparing the jail; a module, a back end or a file server is slow");
    return unused;
}

/* Failure to start the thread is ignored, as only the notice is lost. */
void stall_watch_begin(void)
{
    is_watching = sem_init(&ended, 0, 0) == 0 && thread_start(&watcher, watch, NULL);
}

void stall_watch_process(pid_t pid)
{
    awaited_process = pid;
}

void stall_watch_end(void)
{
    if (is_watching && (sem_post(&ended) < 0 || (errno = pthread_join(watcher, NULL))))
        die_errno("cannot end a thread");
    is_watching = false;
}
