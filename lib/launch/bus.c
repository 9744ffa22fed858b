#include <fcntl.h>
#include <unistd.h>

#include "base/system.h"
#include "launch/steps.h"
#include "run/places.h"

enum { START_MS = 10000 };

pid_t bus_start(const Plan *plan, int *lifeline)
{
    if (!plan->bus_proxy)
        return 0;
    AUTO_FREE char *text = shipped_text("profiles/system-bus.list");
    AUTO_STRINGS Strings methods = split(text, "\n");
    AUTO_FREE char *socket = format("%s/bus/system_bus_socket", plan->run_dir);
    AUTO_STRINGS Strings argv = {0};
    STRINGS_ADD(&argv, plan->bus_proxy, "--fd=3", "unix:path=" SYSTEM_BUS, socket, "--filter");
    FOR_EACH (method, &methods)
        strings_take(&argv, format("--call=org.freedesktop.systemd1=%s", *method));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        die_errno("cannot start %s", plan->bus_proxy);
    /* It writes a byte once it listens, and ends when our end is closed. */
    const pid_t pid = spawn(
        &(Spawn){.argv = argv.items, .fds = (const int[]){-1, -1, -1, ends[1]}, .fd_count = 4, .own_session = true});
    close(ends[1]);
    *lifeline = ends[0];
    char ready;
    if (pid < 0 || !wait_ready(ends[0], POLLIN, now_ms() + START_MS) || read(ends[0], &ready, 1) != 1)
        warn("%s did not start, so systemctl cannot query the system from inside", plan->bus_proxy);
    return pid < 0 ? 0 : pid;
}
