/* Finds this process's cgroup, and gets a delegated one from systemd. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "kernel/cgroup.h"

enum { SYSTEMD_MS = 10000, LOOK_US = 1000 };

char *own_cgroup(const char *controller)
{
    AUTO_FREE char *text = read_text(AT_FDCWD, "/proc/self/cgroup");
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        char *names = strchr(*line, ':'), *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        *path++ = '\0';
        AUTO_STRINGS Strings controllers = split(names, ",");
        if ((*controller ? strings_have(&controllers, controller) : !*names) && !strstr(path, "/.."))
            return xstrdup(path);
    }
    return NULL;
}

static bool is_in(const char *unit)
{
    AUTO_FREE char *own = own_cgroup("");
    return own && ends_with(own, unit);
}

/* Moves only from within the user's slice. Leaving another cgroup, such as a Slurm job's, would escape its limits. */
void scope_enter(const char *run_id, const char *busctl)
{
    AUTO_FREE char *own = own_cgroup("");
    AUTO_FREE char *slice = format("/user.slice/user-%u.slice/", getuid());
    AUTO_FREE char *bus = format("/run/user/%u/bus", getuid());
    if (!busctl || !own || !starts_with(own, slice) || !exists(bus))
        return;
    AUTO_FREE char *unit = format("agent-sandbox-%s.scope", run_id);
    AUTO_FREE char *call = format("--user call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
                                  "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) %s fail "
                                  "3 PIDs au 1 %d Delegate b true CollectMode s inactive-or-failed 0",
                                  unit, getpid());
    AUTO_FREE char *address = format("DBUS_SESSION_BUS_ADDRESS=unix:path=%s", bus);
    AUTO_STRINGS Strings words = split(call, " ");
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    strings_add(&argv, busctl);
    strings_add_all(&argv, words.items);
    const int64_t deadline = now_ms() + SYSTEMD_MS;
    if (run_captured(&(Spawn){.argv = argv.items, .env = (char *const[]){address, NULL}}, deadline, &output) == 0)
        while (!is_in(unit) && now_ms() < deadline)
            usleep(LOOK_US);
}
