#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

int64_t now_ms(void)
{
    struct timespec now;
    if (clock_gettime(CLOCK_MONOTONIC, &now) < 0)
        die_errno("cannot read the clock");
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) < 0)
        die_errno("cannot read the clock");
    return nanoseconds(now);
}

int poll_timeout(int64_t deadline)
{
    if (deadline == NO_DEADLINE)
        return -1;
    const int64_t left = deadline - now_ms();
    return left < 0 ? 0 : left > INT_MAX ? INT_MAX : (int)left;
}

bool wait_ready(int fd, short events, int64_t deadline)
{
    struct pollfd watch = {.fd = fd, .events = events};
    const long ready = TEMP_FAILURE_RETRY(poll(&watch, 1, poll_timeout(deadline)));
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

void random_bytes(void *out, size_t size)
{
    if (TEMP_FAILURE_RETRY(getrandom(out, size, 0)) != (ssize_t)size)
        die_errno("cannot get random bytes");
}

char *random_hex(size_t bytes)
{
    AUTO_FREE unsigned char *raw = xmalloc(bytes);
    random_bytes(raw, bytes);
    Buf text = {0};
    for (size_t i = 0; i < bytes; i++)
        buf_format(&text, "%02x", raw[i]);
    return buf_take(&text);
}

const char *host_name(void)
{
    static struct utsname host;
    if (!*host.sysname && uname(&host) < 0)
        die_errno("cannot read the host name");
    return host.nodename;
}

const char *prefix_dir(void)
{
    static char *prefix;
    if (prefix)
        return prefix;
    AUTO_FREE char *self = read_link(AT_FDCWD, "/proc/self/exe");
    if (!self)
        die_errno("cannot find our own installation through /proc/self/exe");
    AUTO_FREE char *dir = path_parent(self);
    AUTO_FREE char *above = path_parent(dir);
    prefix = ends_with(dir, "/libexec/agent-sandbox") ? path_parent(above) : xstrdup(above);
    return prefix;
}

static char *installed_path(const char *folder, const char *name)
{
    AUTO_FREE char *dir = path_join(prefix_dir(), folder);
    return path_join(dir, name);
}

char *helper_path(const char *name)
{
    return installed_path("libexec/agent-sandbox", name);
}

char *share_path(const char *name)
{
    return installed_path("share/agent-sandbox", name);
}

char *shipped_text(const char *name)
{
    AUTO_FREE char *path = share_path(name);
    char *text = read_text(AT_FDCWD, path);
    if (!text)
        die_errno("the installation is incomplete; reinstall it: %s", path);
    return text;
}

char *time_text(void)
{
    struct timespec now = {0};
    struct tm parts;
    char seconds[32] = "";
    if (clock_gettime(CLOCK_REALTIME, &now) == 0 && gmtime_r(&now.tv_sec, &parts))
        (void)strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", &parts);
    return format("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}
