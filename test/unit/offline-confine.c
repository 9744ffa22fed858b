/* The confinement of inspect, guard and env-scrub. Each attempt is made in a child, confined and, as a control, not. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "kernel/landlock.h"
#include "seccomp/offline.h"
#include "tap.h"

static char top[] = "/tmp/offline-confine.XXXXXX";
static pid_t parent;

static bool opens(const char *name, int flags)
{
    AUTO_FREE char *path = path_from(top, name);
    AUTO_CLOSE const int fd = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0;
}

static bool reads_a_file(void)
{
    return opens("other/file", O_RDONLY);
}

static bool writes_where_allowed(void)
{
    return opens("allowed/new", O_WRONLY | O_CREAT);
}

static bool writes_elsewhere(void)
{
    return opens("other/file", O_WRONLY);
}

static bool truncates_elsewhere(void)
{
    return truncate(path_join(top, "other/file"), 0) == 0;
}

static bool makes_a_directory_elsewhere(void)
{
    return mkdir(format("%s/other/%d", top, getpid()), S_IRWXU) == 0;
}

static bool reads_the_launchers_environment(void)
{
    return opens(format("/proc/%d/environ", parent), O_RDONLY);
}

static bool opens_a_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0 || socket(AF_INET, SOCK_DGRAM, 0) >= 0;
}

static bool signals_the_launcher(void)
{
    return kill(parent, 0) == 0 || fcntl(STDIN_FILENO, F_SETOWN, parent) == 0;
}

static bool starts_a_process(void)
{
    const pid_t pid = fork();
    if (pid == 0)
        _exit(0);
    return pid > 0;
}

static bool runs_a_program(void)
{
    execl("/bin/true", "true", (char *)NULL);
    return false;
}

typedef enum { UNCONFINED, READING, WRITING, MODE_COUNT } Mode;
typedef enum { NEVER, ALWAYS, WITHOUT_LANDLOCK } Works;

static const struct {
    const char *title;
    bool (*attempt)(void);
    Works when_reading, when_writing;
} cases[] = {
    {"reading a file", reads_a_file, ALWAYS, ALWAYS},
    {"writing in an allowed directory", writes_where_allowed, NEVER, ALWAYS},
    {"writing elsewhere", writes_elsewhere, NEVER, WITHOUT_LANDLOCK},
    {"truncating elsewhere", truncates_elsewhere, NEVER, NEVER},
    {"making a directory elsewhere", makes_a_directory_elsewhere, NEVER, WITHOUT_LANDLOCK},
    {"reading the launcher's environment", reads_the_launchers_environment, WITHOUT_LANDLOCK, WITHOUT_LANDLOCK},
    {"opening a socket", opens_a_socket, NEVER, NEVER},
    {"signalling the launcher", signals_the_launcher, NEVER, NEVER},
    {"starting a process", starts_a_process, NEVER, NEVER},
    {"running a program", runs_a_program, NEVER, NEVER},
};

/* The child exits with 0 if the attempt worked and with 1 if it failed. Anything else is a failure of the test. */
static int status_of(bool (*attempt)(void), Mode mode)
{
    const pid_t pid = fork();
    if (pid != 0)
        return wait_for(pid);
    const int allowed = open(path_join(top, "allowed"), O_PATH | O_CLOEXEC);
    if (mode == READING)
        confine_to_reading();
    if (mode == WRITING)
        confine_to_writing(&allowed, 1);
    _exit(!attempt());
}

int main(void)
{
    /* Root may read any process's environment, whatever Landlock says. */
    enum { NOBODY = 65534 };
    CHECK(getuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0));
    parent = getpid();
    CHECK(mkdtemp(top) && make_dirs(path_join(top, "allowed"), S_IRWXU) &&
          make_dirs(path_join(top, "other"), S_IRWXU) && opens("other/file", O_WRONLY | O_CREAT));
    for (size_t i = 0; i < COUNT(cases); i++) {
        const Works expected[MODE_COUNT] = {ALWAYS, cases[i].when_reading, cases[i].when_writing};
        bool passed = true;
        for (Mode mode = 0; mode < MODE_COUNT; mode++) {
            const bool works = expected[mode] == ALWAYS || (expected[mode] == WITHOUT_LANDLOCK && !landlock_abi());
            passed &= status_of(cases[i].attempt, mode) == W_EXITCODE(!works, 0);
        }
        CHECK_ROW(cases[i].title, passed);
    }
    CHECK(remove_tree(AT_FDCWD, top));
    return tap_done();
}
