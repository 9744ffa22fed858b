/* Helpers that start on their first connection, and again after they die. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"
#include "state/runtime.h"

enum { RESTART_MS = 100 };

void launch_add_service(Launch *launch, Service service)
{
    PUSH(&launch->services, service);
}

Service *service_named(const Launch *launch, const char *helper)
{
    FOR_EACH (service, &launch->services)
        if (equal(service->helper, helper))
            return service;
    return NULL;
}

static int listen_in(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    const int fd = remove_tree(AT_FDCWD, path) ? unix_listen(path) : -1;
    if (fd < 0)
        die_errno("cannot listen on %s", path);
    return fd;
}

int launch_listen(const Launch *launch, const char *name)
{
    return listen_in(launch->spec->shape.shared_dir, name);
}

int listen_for_user(const LaunchSpec *spec, const char *name)
{
    if (!path_beneath(spec->shape.run_dir, runtime_dir_name()))
        return -1;
    const int fd = listen_in(spec->shape.run_dir, name);
    if (fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
        die_errno("cannot set up the socket %s", name);
    return fd;
}

static void start(const Launch *launch, Service *service)
{
    AUTO_STRINGS Strings argv = {0};
    strings_take(&argv, helper_path(service->helper));
    strings_add_all(&argv, service->arguments.items);
    AUTO_CLOSE const int settings = memory_file(service->settings.data, service->settings.size);
    const int fixed[SERVICE_FIRST_FD] = {
        -1, -1, STDERR_FILENO, [SERVICE_SETTINGS_FD] = settings, [SERVICE_LOG_FD] = launch->log_fd};
    Descriptors fds = {0};
    for (size_t i = 0; i < COUNT(fixed); i++)
        PUSH(&fds, fixed[i]);
    FOR_EACH (fd, &service->listeners)
        PUSH(&fds, *fd);
    FOR_EACH (fd, &service->extras)
        PUSH(&fds, *fd);
    const pid_t pid = spawn(&(Spawn){.argv = argv.items,
                                     .env = service->env.items,
                                     .fds = fds.items,
                                     .fd_count = fds.count,
                                     .own_session = true,
                                     .is_shielded = true});
    if (pid < 0 && !service->not_before)
        warn("cannot start %s: %s", argv.items[0], strerror(errno));
    free(fds.items);
    service->pid = MAX(pid, 0);
    service->not_before = now_ms() + RESTART_MS;
}

static bool is_called(const Service *service)
{
    FOR_EACH (fd, &service->listeners)
        if (wait_ready(*fd, POLLIN, 0))
            return true;
    return false;
}

/* Only its first failure is reported, as one that fails at every start would fill the screen. */
static void report_ending(Service *service, int status)
{
    if (status == 0 || service->has_failed)
        return;
    AUTO_FREE char *ending = ending_text(status);
    warn("the helper %s %s, so the requests that it was serving have failed. It is started again when it is needed",
         service->helper, ending);
    service->has_failed = true;
}

static bool is_running(Service *service)
{
    int status = 0;
    if (service->pid && waitpid(service->pid, &status, WNOHANG) != 0) {
        service->pid = 0;
        report_ending(service, status);
    }
    return service->pid != 0;
}

int64_t services_poll_list(const Launch *launch, PollList *list)
{
    int64_t wake = NO_DEADLINE;
    FOR_EACH (service, &launch->services) {
        if (!service->pid && (service->eager || now_ms() < service->not_before))
            wake = MIN(wake, service->not_before);
        else if (!service->pid)
            FOR_EACH (fd, &service->listeners)
                PUSH(list, (struct pollfd){*fd, POLLIN, 0});
    }
    return wake;
}

void services_tend(Launch *launch)
{
    FOR_EACH (service, &launch->services)
        if (!is_running(service) && now_ms() >= service->not_before && (service->eager || is_called(service)))
            start(launch, service);
}

static void ask_to_end(const Launch *launch, Service *service)
{
    if (!is_running(service) && is_called(service))
        start(launch, service);
    /* It must get as far as taking its first caller before it is told to end. */
    for (const int64_t deadline = now_ms() + service->grace_ms;
         is_running(service) && is_called(service) && now_ms() < deadline;)
        usleep(200);
    const int64_t deadline = now_ms() + service->grace_ms;
    if (service->pid && kill(service->pid, SERVICE_END_SIGNAL) == 0)
        for (useconds_t pause = 100; is_running(service) && now_ms() < deadline; pause = MIN(2 * pause, 10000))
            usleep(pause);
}

void services_stop(Launch *launch)
{
    FOR_EACH (service, &launch->services) {
        if (service->grace_ms)
            ask_to_end(launch, service);
        if (is_running(service) && kill(-service->pid, SIGKILL) == 0)
            wait_for(service->pid);
    }
    /* Only now, because a listener whose other end is closed would look like a caller. */
    FOR_EACH (service, &launch->services) {
        FOR_EACH (fd, &service->listeners)
            close(*fd);
        FOR_EACH (fd, &service->extras)
            close(*fd);
    }
    launch->services.count = 0;
}
