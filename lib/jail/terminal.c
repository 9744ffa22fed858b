#include "jail/terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.h"

enum { ANCESTORS_MAX = 64 };

/* Agents run their hooks without a controlling terminal, so this finds the nearest ancestor that has one open. */
static int ancestors_terminal(void)
{
    uint64_t pid = (uint64_t)getppid();
    for (int steps = 0; pid > 1 && steps < ANCESTORS_MAX; steps++) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++) {
            AUTO_FREE char *link = format("/proc/%d/fd/%d", (int)pid, fd);
            struct stat info;
            AUTO_CLOSE int terminal =
                stat(link, &info) == 0 && S_ISCHR(info.st_mode) ? open(link, O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
            if (terminal >= 0 && isatty(terminal))
                return take_fd(&terminal);
        }
        AUTO_FREE char *path = format("/proc/%d/stat", (int)pid);
        AUTO_FREE char *status = read_text(AT_FDCWD, path);
        AUTO_STRINGS Strings after_name = split(status ? strrchr(status, ')') : NULL, " ");
        if (after_name.count < 3 || !parse_unsigned(after_name.items[2], INT32_MAX, &pid))
            break;
    }
    return -1;
}

int open_users_terminal(void)
{
    const int terminal = open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return terminal >= 0 ? terminal : ancestors_terminal();
}

int open_terminal_slave(int master)
{
    if (master < 0 || ioctl(master, TIOCSPTLCK, &(int){0}) < 0)
        return -1;
    return ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
}
