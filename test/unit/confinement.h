/* What the seccomp filters of the gate and the key broker must both refuse. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "tap.h"

/* Confines this process. The file has no name, so it needs no removing afterwards. */
static inline void check_confinement(void (*install_filter)(void))
{
    FILE *file = tmpfile();
    AUTO_FREE char *path = format("/proc/self/fd/%d", file ? fileno(file) : -1);
    CHECK(open(path, O_WRONLY) >= 0 && chmod(path, 0600) == 0 && kill(getpid(), 0) == 0);
    install_filter();
    CHECK(open(path, O_RDONLY) >= 0);
    CHECK(open(path, O_WRONLY) < 0 && open(path, O_RDWR) < 0 && open(path, O_RDONLY | O_TRUNC) < 0);
    CHECK(truncate(path, 0) < 0 && chmod(path, 0600) < 0);
    CHECK(kill(getpid(), 0) < 0);
    CHECK(fork() < 0);
    CHECK(execl("/bin/false", "false", NULL) < 0);
}
