/* A fetch or push over ssh. One thread passes the jail's bytes to ssh, and another passes ssh's back. */
#include "session.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "base/thread.h"
#include "journal.h"
#include "push.h"
#include "settings.h"

enum { SSH_FAILURE = 255 };

typedef struct {
    int jail, to_ssh;
    bool pushes;
    Use use;
    Buf report; /* for git, if the push is refused */
    atomic_bool is_refused;
} Session;

static bool send_stream(int jail, Stream stream, const void *bytes, size_t size)
{
    AUTO_BUF Buf frame = {0};
    buf_add(&frame, &(uint8_t){stream}, 1);
    buf_add(&frame, bytes, size);
    return frame_send(jail, &frame, NULL, 0, NO_DEADLINE);
}

/* A jail that has left needs no message, so nothing that uses this checks that it arrived. */
static void send_problem(int jail, const Problem *problem)
{
    AUTO_FREE char *text = problem_text(problem);
    AUTO_FREE char *line = format("%s\n", text);
    (void)send_stream(jail, STREAM_ERRORS, line, strlen(line));
}

static size_t read_some(int fd, char *chunk)
{
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, chunk, RELAY_CHUNK));
    return size > 0 ? (size_t)size : 0;
}

/* There is no deadline, as git runs the pre-push hook before it sends the commands. */
static Parse read_commands(const Session *session, char *chunk, Buf *head, Push *push)
{
    Parse result = PARSE_MORE;
    for (size_t size; result == PARSE_MORE && (size = read_some(session->jail, chunk));) {
        buf_add(head, chunk, size);
        result = push_parse(head->data, head->size, push);
    }
    return result;
}

/* The server of a refused push is told that there is nothing to do. */
static bool begin_push(Session *session, char *chunk)
{
    AUTO_BUF Buf head = {0};
    AUTO_PUSH Push push = {0};
    Problem *problem = &session->use.problem;
    const Parse result = read_commands(session, chunk, &head, &push);
    const RelaySettings *settings = settings_now();
    const bool can_ask = user_can_be_asked(settings);
    session->use.refs = push_summary(&push);
    if (result == PARSE_DONE && push_is_allowed(&push, &settings->branches, can_ask, &problem->why, &problem->fix)) {
        session->use.sent = (int64_t)head.size;
        return write_all(session->to_ssh, head.data, head.size);
    }
    if (result == PARSE_BAD)
        fail(&problem->why, "the commands of the push are malformed, or there are too many");
    if (result == PARSE_DONE && push.wants_report)
        push_report(&push, &settings->branches, can_ask, &session->report);
    problem->is_policy = result != PARSE_MORE;
    session->is_refused = problem->is_policy;
    (void)write_all(session->to_ssh, "0000", strlen("0000"));
    return false;
}

/* Git reads the report only after it has sent its pack, so that of a refused push is read and dropped. */
static void *pass_input(void *argument)
{
    Session *session = argument;
    AUTO_FREE char *chunk = xmalloc(RELAY_CHUNK);
    bool goes_on = !session->pushes || begin_push(session, chunk);
    for (size_t size; goes_on && (size = read_some(session->jail, chunk)); session->use.sent += (int64_t)size)
        goes_on = write_all(session->to_ssh, chunk, size);
    close(take_fd(&session->to_ssh));
    while (session->is_refused && read_some(session->jail, chunk))
        continue;
    return NULL;
}

/* Until ssh has closed its output. A jump host's ssh may hold the other pipe for longer. False if the jail has left. */
static bool pass_output(Session *session, const Answer *ssh)
{
    AUTO_FREE char *chunk = xmalloc(RELAY_CHUNK);
    struct pollfd watched[] = {
        {session->jail, 0, 0}, [STREAM_OUTPUT] = {ssh->fds[1], POLLIN, 0}, [STREAM_ERRORS] = {ssh->fds[2], POLLIN, 0}};
    enum { LAST_WORDS_MS = 1000 };
    while (watched[STREAM_OUTPUT].fd >= 0 || watched[STREAM_ERRORS].fd >= 0) {
        const int ready =
            TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), watched[STREAM_OUTPUT].fd >= 0 ? -1 : LAST_WORDS_MS));
        if (ready <= 0 || watched[0].revents)
            return ready == 0;
        for (Stream stream = STREAM_OUTPUT; stream <= STREAM_ERRORS; stream++) {
            if (!watched[stream].revents)
                continue;
            const size_t size = read_some(watched[stream].fd, chunk);
            session->use.received += stream == STREAM_OUTPUT ? (int64_t)size : 0;
            if (!size)
                watched[stream].fd = -1;
            else if (!send_stream(session->jail, stream, chunk, size))
                return false;
        }
    }
    return true;
}

static void explain_failure(Session *session, int status)
{
    Problem *problem = &session->use.problem;
    fail(&problem->why, "ssh, which runs outside the jail, ended with status %d", status);
    if (status != SSH_FAILURE)
        return;
    AUTO_FREE char *url = remote_text(&session->use.remote);
    fail(&problem->fix,
         "It cannot ask for a passphrase or about a new host key, so this must work there without a "
         "question: git -C / ls-remote %s",
         url);
    send_problem(session->jail, problem);
}

static int run_session(Session *session, Answer *ssh)
{
    pthread_t input;
    session->to_ssh = ssh->fds[0];
    if (!thread_start(&input, pass_input, session)) {
        fail(&session->use.problem.why, "cannot start a thread: %s", strerror(errno));
        return SSH_FAILURE;
    }
    ssh->fds[0] = -1;
    const bool is_whole = pass_output(session, ssh);
    const int status = is_whole ? monitor_exit_status(ssh) : SSH_FAILURE;
    close(take_fd(&ssh->channel));
    close(take_fd(&ssh->fds[1]));
    const bool has_report = is_whole && session->is_refused && session->report.size &&
                            send_stream(session->jail, STREAM_OUTPUT, session->report.data, session->report.size);
    if (!has_report)
        (void)shutdown(session->jail, SHUT_RD); /* this ends the other thread, and fails only if the jail has left */
    pthread_join(input, NULL);
    if (session->is_refused && !has_report)
        send_problem(session->jail, &session->use.problem);
    else if (!session->is_refused && !is_whole)
        fail(&session->use.problem.why, "git left before the end");
    else if (!session->is_refused && status)
        explain_failure(session, status);
    return session->is_refused ? !has_report : status;
}

void serve_ssh(int jail, const RelayCall *call, const Remote *remote)
{
    const bool pushes = call->kind == CALL_PUSH;
    Session session = {
        .jail = jail, .pushes = pushes, .use = {.operation = pushes ? "push" : "fetch", .remote = *remote}};
    AUTO_ANSWER Answer ssh;
    const Ask ask = pushes ? ASK_PUSH : call->wants_version_2 ? ASK_FETCH_V2 : ASK_FETCH;
    const bool has_ssh = monitor_ask(ask, remote, &ssh, &session.use.problem);
    if (!has_ssh)
        send_problem(jail, &session.use.problem);
    const uint8_t status = has_ssh ? (uint8_t)run_session(&session, &ssh) : SSH_FAILURE;
    journal_add(&session.use);
    (void)send_stream(jail, STREAM_STATUS, &status, 1);
    buf_free(&session.report);
}
