/*
 * Live grants: paths and ports that the user adds to the running jail. agent-sandbox-ctl plans the run again with the
 * new option, so every decision has been made by the time that the launcher is asked.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/live_protocol.h"
#include "launch/steps.h"
#include "state/live.h"
#include "state/log.h"

enum { CALLER_MS = 5000, DESK_GRACE_MS = 1000 };

static int listener = -1;

static void add_request_desk(Launch *launch)
{
    Service desk = {.helper = "request-desk", .grace_ms = DESK_GRACE_MS};
    strings_take(&desk.arguments, path_join(launch->spec->shape.run_dir, DESK_SOCKET_NAME));
    PUSH(&desk.listeners, launch_listen(launch, REQUEST_SOCKET_NAME));
    launch_add_service(launch, desk);
}

void live_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    if (listener < 0 && spec->basis.size)
        listener = listen_for_user(spec, LIVE_SOCKET_NAME);
    /* With --status-fd the caller is a program, such as the service, and no person waits for questions. */
    if (listener >= 0 && !spec->status_fd)
        add_request_desk(launch);
}

void live_poll_list(PollList *list)
{
    PUSH(list, (struct pollfd){listener, POLLIN, 0});
}

/* A caller that has left needs no answer, so neither of these two checks that it arrived. */
static void send_basis(const LaunchSpec *spec, int caller)
{
    AUTO_BUF Buf answer = {0};
    AUTO_CLOSE const int user = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE const int mounts = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    put_bytes(&answer, spec->basis.data, spec->basis.size);
    put_strings(&answer, &spec->passed_env);
    (void)frame_send(caller, &answer, (const int[]){user, mounts}, spec->draft.dir ? 2 : 0, now_ms() + CALLER_MS);
}

static void send_outcome(int caller, bool needs_relaunch, const char *failure)
{
    AUTO_BUF Buf answer = {0};
    put_u32(&answer, needs_relaunch);
    put_text(&answer, failure);
    (void)frame_send(caller, &answer, NULL, 0, now_ms() + CALLER_MS);
}

static void record(const Launch *launch, const LiveGrant *grant)
{
    Buf line = log_begin("grant");
    json_text(&line, "action", grant->is_once ? "once" : "allow");
    json_text(&line, "rule", grant->text);
    if (!log_end_last(launch->log_fd, &line) && launch->spec->log.is_required)
        die_errno("AUDIT is required, so the run is stopped: %s cannot be written", launch->log_path);
}

static bool apply(MaskWatch *masks, const LiveGrant *grant, Error *error)
{
    Launch *launch = masks->launch;
    /* The new tree may have names to watch, and one may have been replaced since it was planned. */
    masks->next_check = now_ms();
    FOR_EACH (path, &grant->paths)
        if (!graft(launch, &grant->planned, *path, error))
            return false;
    if (grant->listeners.count && !network_add(launch, &grant->listeners, error))
        return false;
    if (!fabric_publish(launch, &grant->planned.network, error))
        return false;
    if (!git_relay_update(launch, &grant->planned.git_relay))
        return fail(error, "the git relay cannot be told: %s", strerror(errno));
    launch->changeable->basis = grant->planned.basis;
    record(launch, grant);
    if (!slurm_update(&grant->for_jobs))
        return fail(error, "the jail has it, but its later jobs do not: %s", strerror(errno));
    return true;
}

void live_tend(MaskWatch *masks)
{
    AUTO_CLOSE const int caller = listener < 0 ? -1 : accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    AUTO_FRAME Frame request = {0};
    if (caller < 0 || !frame_receive(caller, &request, LIVE_FRAME_MAX, now_ms() + CALLER_MS))
        return;
    Reader in = reader_of(request.body.data, request.body.size);
    Error error = {"it was started by another version of agent-sandbox"};
    LiveGrant grant = {0};
    if (get_u32(&in) != LIVE_FORMAT)
        return;
    if (get_u32(&in) == LIVE_BASIS)
        send_basis(masks->spec, caller);
    else if (live_grant_get(&in, &grant) && apply(masks, &grant, &error))
        send_outcome(caller, false, "");
    else
        send_outcome(caller, grant.paths.count, error.text);
}
