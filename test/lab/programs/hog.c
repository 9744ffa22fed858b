/* hog memory MIB | fork COUNT | cpu MILLISECONDS: a bounded load, which says how far it got. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

enum { MIB = 1024 * 1024, LINGER_S = 2, SPINNERS = 2 };

static long take_memory(long count)
{
    char *memory = mmap(NULL, (size_t)count * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 0;
    memset(memory, 1, (size_t)count * MIB);
    sleep(LINGER_S);
    return count;
}

static long take_processes(long count)
{
    long made = 0;
    for (pid_t pid; made < count && (pid = fork()) >= 0; made++)
        if (pid == 0)
            _exit((int)sleep(LINGER_S));
    while (wait(NULL) > 0)
        continue;
    return made;
}

/* In hundredths of a CPU, after trying to get them all. */
static long take_cpu(long duration)
{
    cpu_set_t all;
    struct rusage used;
    memset(&all, 0xff, sizeof all);
    (void)sched_setaffinity(0, sizeof all, &all);
    const int64_t began = now_ms();
    for (int i = 0; i < SPINNERS; i++) {
        if (fork() != 0)
            continue;
        while (now_ms() < began + duration)
            continue;
        _exit(0);
    }
    while (wait(NULL) > 0)
        continue;
    getrusage(RUSAGE_CHILDREN, &used);
    const long ms =
        (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000 + (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000;
    return ms * 100 / (now_ms() - began);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        die("usage: hog memory MIB | fork COUNT | cpu MILLISECONDS");
    const long amount = strtol(argv[2], NULL, 10);
    printf("got %ld\n", (equal(argv[1], "memory") ? take_memory
                         : equal(argv[1], "fork") ? take_processes
                                                  : take_cpu)(amount));
    return 0;
}
