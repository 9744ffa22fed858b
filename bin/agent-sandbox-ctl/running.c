/* Talks to the processes of a run that is under way on this node. */
#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/live_protocol.h"
#include "live.h"
#include "state/live.h"

enum { ANSWER_MS = 10000, LAUNCHER_MS = 60000 };

/* False with errno, which is ENOENT if the run has no such socket. */
static bool call(const char *id, const char *socket_name, const Buf *request, int patience_ms, Frame *answer)
{
    AUTO_FREE char *path = live_run_file(id, socket_name);
    AUTO_CLOSE const int peer = unix_connect(path);
    return peer >= 0 && frame_send(peer, request, NULL, 0, now_ms() + patience_ms) &&
           frame_receive(peer, answer, LIVE_FRAME_MAX, now_ms() + patience_ms);
}

static bool is_suspended(const char *id)
{
    AUTO_FREE char *path = format("/proc/%d/status", run_launcher(id, NULL));
    AUTO_FREE char *status = read_text(AT_FDCWD, path);
    return status && strstr(status, "\nState:\tT");
}

Frame ask_launcher(const char *id, uint32_t verb, const Buf *rest)
{
    AUTO_BUF Buf request = {0};
    Frame answer = {0};
    put_u32(&request, LIVE_FORMAT);
    put_u32(&request, verb);
    buf_add(&request, rest->data, rest->size);
    if (is_suspended(id))
        die_with(1, "%s is suspended; resume it with fg, and run this in another terminal", id);
    if (call(id, LIVE_SOCKET_NAME, &request, LAUNCHER_MS, &answer))
        return answer;
    if (errno == ENOENT && run_is_live(id))
        die_with(1, "%s is a Slurm job's jail, or was started by an earlier version, so it cannot be changed", id);
    die_with(1, "%s does not answer: %s", id, run_is_live(id) ? strerror(errno) : "it has ended");
}

Running running_open(const char *id)
{
    AUTO_FREE char *path = live_run_file(id, LIVE_SOCKET_NAME ".lock");
    const int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        die_errno("cannot lock %s", path);
    Running run = {.id = id, .namespaces = ask_launcher(id, LIVE_BASIS, &(Buf){0})};
    Reader in = reader_of(run.namespaces.body.data, run.namespaces.body.size);
    if (!basis_decode(get_bytes(&in), &run.basis))
        die_with(1, "%s was started by another version of agent-sandbox, so it cannot be changed", id);
    if (!equal(run.basis.prefix, prefix_dir()))
        die_with(1, "%s was started by another installation; use %s/bin/agent-sandbox-ctl", id, run.basis.prefix);
    run.env = get_strings(&in);
    return run;
}

bool ask_gate(const char *id, ControlVerb verb, const char *rule, uint64_t number, Buf *text)
{
    AUTO_BUF Buf request = {0};
    AUTO_FRAME Frame answer = {0};
    control_put(&request, verb, rule, number);
    if (!call(id, CONTROL_SOCKET_NAME, &request, ANSWER_MS, &answer)) {
        buf_text(text,
                 errno == ENOENT ? "its network is open or isolated, so it has no gate" : "its gate does not answer");
        return false;
    }
    Reader in = reader_of(answer.body.data, answer.body.size);
    const bool done = get_u32(&in);
    AUTO_FREE char *said = get_text(&in);
    buf_text(text, said);
    return done;
}

/* The desk hears from the jail, so what it passes on is checked again. */
bool desk_next(const char *id, AccessRequest *request)
{
    AUTO_FRAME Frame answer = {0};
    const bool has_answer = call(id, DESK_SOCKET_NAME, &(Buf){0}, ANSWER_MS, &answer);
    Reader in = reader_of(answer.body.data, has_answer ? answer.body.size : 0);
    return request_get(&in, request);
}

/* The desk runs only once the jail has asked for something. */
void desk_answer(const char *id, const AccessRequest *request, RequestState state)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_FRAME Frame unused = {0};
    put_u32(&bytes, state);
    request_put(&bytes, request);
    (void)call(id, DESK_SOCKET_NAME, &bytes, ANSWER_MS, &unused);
}

bool running_info(const char *id, SandboxInfo *info)
{
    AUTO_FREE char *dir = live_run_file(id, "shared");
    return sandbox_info_read(dir, info);
}

void running_add_info(const char *id, const Buf *update)
{
    AUTO_FREE char *path = live_run_file(id, "shared/" INFO_UPDATES_NAME);
    AUTO_CLOSE const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 || !write_all(file, update->data, update->size))
        warn("sandbox-why will not know of this, as %s cannot be written: %s", path, strerror(errno));
}
