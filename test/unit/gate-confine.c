// sources: libexec/gate/confine.c
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../libexec/gate/gate.h"
#include "tap.h"

/* Without a name, the file needs no removing afterwards. */
int main(void)
{
    FILE *file = tmpfile();
    AUTO_FREE char *path = format("/proc/self/fd/%d", file ? fileno(file) : -1);
    CHECK(open(path, O_WRONLY) >= 0 && chmod(path, 0600) == 0 && kill(getpid(), 0) == 0);
    confine();
    CHECK(open(path, O_RDONLY) >= 0);
    CHECK(open(path, O_WRONLY) < 0 && open(path, O_RDWR) < 0 && open(path, O_RDONLY | O_TRUNC) < 0);
    CHECK(truncate(path, 0) < 0 && chmod(path, 0600) < 0);
    CHECK(kill(getpid(), 0) < 0);
    CHECK(fork() < 0);
    CHECK(execl("/bin/false", "false", NULL) < 0);
    return tap_done();
}
