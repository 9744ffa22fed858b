/* The proxy through which systemctl queries the system bus in blacklist mode. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"
#include "state/places.h"

enum { START_MS = 10000 };

static Strings relay_command(const LaunchSpec *spec)
{
    AUTO_FREE char *text = shipped_text("profiles/system-bus.list");
    AUTO_STRINGS Strings methods = split(text, "\n");
    AUTO_FREE char *socket = path_join(spec->shape.run_dir, "bus-proxy");
    AUTO_FREE char *address = format("unix:path=%s", SYSTEM_BUS);
    Strings argv = {0};
    strings_take(&argv, helper_path("bus-relay"));
    STRINGS_ADD(&argv, socket, spec->bus_proxy, "--fd=3", address, socket, "--filter");
    FOR_EACH (method, &methods)
        strings_take(&argv, format("--call=org.freedesktop.systemd1=%s", *method));
    return argv;
}

void bus_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    if (!spec->bus_proxy)
        return;
    AUTO_STRINGS Strings argv = relay_command(spec);
    AUTO_FREE char *socket = path_join(spec->shape.run_dir, "bus/system_bus_socket");
    AUTO_FREE char *dir = path_parent(socket);
    AUTO_CLOSE const int listener = make_dirs(dir, S_IRWXU) ? unix_listen(socket) : -1;
    int ends[2];
    if (listener < 0 || pipe2(ends, O_CLOEXEC) < 0)
        die_errno("cannot start %s", spec->bus_proxy);
    /* The proxy writes a byte once it listens, and ends when our end is closed. */
    const int fds[] = {-1, -1, -1, ends[1], listener};
    const pid_t pid = spawn(
        &(Spawn){.argv = argv.items, .fds = fds, .fd_count = COUNT(fds), .own_session = true, .is_shielded = true});
    close(ends[1]);
    launch->bus_lifeline = ends[0];
    launch->bus_relay = pid < 0 ? 0 : pid;
    char ready;
    if (pid < 0 || !wait_ready(ends[0], POLLIN, now_ms() + START_MS) || read(ends[0], &ready, 1) != 1)
        warn("%s did not start, so systemctl cannot query the system from inside", spec->bus_proxy);
}

/* The relay ends as its proxy does, so the status may be either's. */
void bus_finish(Launch *launch)
{
    const pid_t pid = launch->bus_relay;
    int status;
    if (!pid)
        return;
    if (waitpid(pid, &status, WNOHANG) == pid) {
        AUTO_FREE char *ending = ending_text(status);
        warn("the helper bus-relay or its xdg-dbus-proxy %s, so systemctl could not query the system from inside",
             ending);
    } else if (kill(pid, SIGKILL) == 0) {
        wait_for(pid);
    }
    close(launch->bus_lifeline);
}
