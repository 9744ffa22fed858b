/* Holds a jail's requests until the user answers. It grants nothing, and never looks at what a request names. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/path.h"
#include "base/system.h"
#include "launch/service.h"
#include "request/request.h"
#include "seccomp/helper.h"
#include "state/log.h"

static const char usage[] = "Usage: request-desk SOCKET\n"
                            "Passes sandbox-request's questions to `agent-sandbox-ctl watch`, which calls on SOCKET.\n"
                            "agent-sandbox starts it with the log on descriptor 4 and the jail's socket on 5.\n";

enum { WAITING_MAX = 5, PER_MINUTE = 10, MINUTE_MS = 60000, CALLER_MS = 1000, BACK_OFF_MS = 20 };

typedef struct {
    int socket;
    AccessRequest request;
} Asker;

static LIST(Asker) askers; /* oldest first */
static const char *run_id;

/* The jail may not be reading, and must not hold us up. */
static void tell(int socket, RequestState state)
{
    AUTO_BUF Buf news = {0};
    put_u32(&news, state);
    put_text(&news, run_id);
    (void)frame_send(socket, &news, NULL, 0, now_ms());
}

static void record(const AccessRequest *request, RequestState state)
{
    static const struct {
        const char *decision, *detail;
    } words[REQUEST_STATE_COUNT] = {[REQUEST_WAITING] = {"asked", NULL},
                                    [REQUEST_GRANTED] = {"allowed", NULL},
                                    [REQUEST_GRANTED_ONCE] = {"allowed", "once"},
                                    [REQUEST_REFUSED] = {"denied", "the user said no"},
                                    [REQUEST_FAILED] = {"failed", "it could not be granted"},
                                    [REQUEST_UNANSWERED] = {"denied", "nobody answered"}};
    AUTO_FREE char *option = request_option(request);
    AUTO_FREE char *fix = format("The jail asked for this, and %s. To allow it, start with: %s",
                                 words[state].detail ? words[state].detail : "", option);
    Buf line = log_begin("request");
    json_text(&line, "decision", words[state].decision);
    json_text(&line, "rule", option);
    if (state == REQUEST_WAITING)
        json_text(&line, "reason", request->reason);
    if (words[state].detail)
        json_text(&line, "detail", words[state].detail);
    if (equal(words[state].decision, "denied"))
        json_text(&line, "mend", fix);
    log_end(SERVICE_LOG_FD, &line);
}

static void dismiss(size_t index, RequestState state)
{
    Asker *asker = &askers.items[index];
    record(&asker->request, state);
    tell(asker->socket, state);
    close(asker->socket);
    request_free(&asker->request);
    for (askers.count--; index < askers.count; index++)
        askers.items[index] = askers.items[index + 1];
}

/* Every call counts, also one that turns out to be garbled. */
static bool is_within_limits(void)
{
    static int64_t free_at[PER_MINUTE];
    static size_t next;
    if (askers.count == WAITING_MAX || now_ms() < free_at[next])
        return false;
    free_at[next] = now_ms() + MINUTE_MS;
    next = (next + 1) % PER_MINUTE;
    return true;
}

static void turn_away(int socket)
{
    static int64_t quiet_until;
    tell(socket, REQUEST_TOO_MANY);
    poll(NULL, 0, BACK_OFF_MS);
    if (now_ms() < quiet_until)
        return;
    quiet_until = now_ms() + MINUTE_MS;
    Buf line = log_begin("request");
    json_text(&line, "decision", "denied");
    json_text(&line, "rule", "sandbox-request");
    json_text(&line, "detail", "too many requests");
    log_end(SERVICE_LOG_FD, &line);
}

static void hear_jail(void)
{
    AUTO_CLOSE int socket = accept4(SERVICE_FIRST_FD, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    AUTO_FRAME Frame frame = {0};
    if (socket < 0 || !is_within_limits()) {
        turn_away(socket);
        return;
    }
    const bool has_frame = frame_receive(socket, &frame, REQUEST_FRAME_MAX, now_ms() + CALLER_MS);
    Reader in = reader_of(frame.body.data, has_frame ? frame.body.size : 0);
    AccessRequest request;
    const bool is_valid = request_get(&in, &request);
    tell(socket, is_valid ? REQUEST_WAITING : REQUEST_INVALID);
    if (is_valid) {
        record(&request, REQUEST_WAITING);
        PUSH(&askers, (Asker){take_fd(&socket), request});
    } else {
        request_free(&request);
    }
}

/* An answer names what it is for, so it can never be taken for the answer to another request. */
static void take_answer(Reader *in)
{
    const uint32_t state = get_u32(in);
    AUTO_REQUEST AccessRequest answered;
    if (!request_get(in, &answered) || state < REQUEST_GRANTED || state > REQUEST_FAILED)
        return;
    for (size_t i = askers.count; i--;)
        if (askers.items[i].request.kind == answered.kind && equal(askers.items[i].request.subject, answered.subject))
            dismiss(i, (RequestState)state);
}

/* The user sends an answer, or nothing in order to get the oldest request. */
static void hear_user(int listener)
{
    AUTO_CLOSE const int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    AUTO_FRAME Frame frame = {0};
    AUTO_BUF Buf reply = {0};
    if (socket < 0 || !frame_receive(socket, &frame, REQUEST_FRAME_MAX, now_ms() + CALLER_MS))
        return;
    Reader in = reader_of(frame.body.data, frame.body.size);
    if (in.left) {
        take_answer(&in);
    } else if (askers.count) {
        request_put(&reply, &askers.items->request);
        tell(askers.items->socket, REQUEST_SHOWN);
    }
    (void)frame_send(socket, &reply, NULL, 0, now_ms() + CALLER_MS);
}

/* False once the run has ended. */
static bool serve(int signals, int users)
{
    enum { FIXED = 3 };
    struct pollfd watched[FIXED + WAITING_MAX] = {
        {signals, POLLIN, 0}, {users, POLLIN, 0}, {SERVICE_FIRST_FD, POLLIN, 0}};
    for (size_t i = 0; i < askers.count; i++)
        watched[FIXED + i] = (struct pollfd){askers.items[i].socket, 0, 0};
    if (TEMP_FAILURE_RETRY(poll(watched, FIXED + askers.count, -1)) < 0)
        die_errno("cannot wait for requests");
    for (size_t i = askers.count; i--;)
        if (watched[FIXED + i].revents || watched[0].revents)
            dismiss(i, REQUEST_UNANSWERED);
    if (watched[1].revents)
        hear_user(users);
    if (watched[2].revents)
        hear_jail();
    return !watched[0].revents;
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc != 2 || *argv[1] != '/')
        die("the request desk is started by agent-sandbox; see --help");
    run_id = path_name(path_parent(argv[1]));
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SERVICE_END_SIGNAL);
    const int signals = sigprocmask(SIG_BLOCK, &ending, NULL) == 0 ? signalfd(-1, &ending, SFD_CLOEXEC) : -1;
    const int users = unlink(argv[1]) == 0 || errno == ENOENT ? unix_listen(argv[1]) : -1;
    if (signals < 0 || users < 0)
        die_errno("cannot listen on %s", argv[1]);
    confine_network_helper("the request desk", "");
    while (serve(signals, users))
        continue;
    return 0;
}
