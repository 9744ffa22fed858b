#include "base/helper.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"

/* The deadline is long because a helper may be waiting for a slow file server, which is no reason to give up. */
enum { MESSAGE_MAX = 1024 * 1024 * 1024, ANSWER_MS = 60 * 60 * 1000, ERRORS_MAX = 64 * 1024 };

Helper helper_start(const char *name)
{
    AUTO_FREE char *path = helper_path(name);
    Helper helper = {.name = name, .socket = -1, .messages = memory_file("", 0)};
    int ends[2] = {-1, -1};
    const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0
                          ? -1
                          : spawn(&(Spawn){.argv = (char *const[]){path, NULL},
                                           .fds = (const int[]){ends[1], ends[1], helper.messages},
                                           .fd_count = 3,
                                           .own_session = true,
                                           .is_shielded = true});
    helper.start_error = pid < 0 ? errno : 0;
    helper.pid = pid < 0 ? 0 : pid;
    helper.socket = ends[0];
    close_at_exit(&ends[1]);
    return helper;
}

static void close_channels(Helper *helper)
{
    close_at_exit(&helper->socket);
    close_at_exit(&helper->messages);
    *helper = (Helper){.name = helper->name, .socket = -1, .messages = -1};
}

/* If the request cannot be sent, the helper sees the end of its input and fails, which helper_receive reports. */
void helper_ask(Helper *helper, const char *name, const Buf *request)
{
    if (helper->start_error)
        close_channels(helper);
    if (helper->pid && child_has_ended(helper->pid))
        helper_end(helper);
    if (!helper->pid)
        *helper = helper_start(name);
    if (helper->pid && !frame_send(helper->socket, request, NULL, 0, now_ms() + ANSWER_MS))
        (void)shutdown(helper->socket, SHUT_WR);
}

void helper_end(Helper *helper)
{
    if (!helper->pid)
        return;
    /* If the caller ignores SIGCHLD, the kernel may have reaped it already, and its id may be another's by now. */
    if (!child_has_ended(helper->pid))
        (void)kill(helper->pid, SIGKILL);
    (void)wait_for(helper->pid);
    close_channels(helper);
}

char *first_message(int fd)
{
    AUTO_BUF Buf text = {0};
    (void)read_all(fd, ERRORS_MAX, &text);
    buf_text(&text, "");
    AUTO_FREE char *line = trimmed(text.data, strcspn(text.data, "\n"));
    return replaced(line, "agent-sandbox: ", "");
}

const char *helper_advice(int cause)
{
    return cause == EAGAIN ? "Check `ulimit -u`" : HELPER_ADVICE;
}

/* `cause` is the errno with which its answer failed. */
static bool explain_failure(Helper *helper, int cause, Error *error)
{
    const bool has_left = cause == EPIPE || cause == ECONNRESET;
    const int status = helper->pid ? wait_or_kill(helper->pid, has_left ? now_ms() + 1000 : 0) : -1;
    errno = helper->pid ? ETIMEDOUT : helper->start_error;
    AUTO_FREE char *ending = cause == EMSGSIZE ? xstrdup("sent too long an answer") : failure_text(status);
    AUTO_FREE char *words = lseek(helper->messages, 0, SEEK_SET) == 0 ? first_message(helper->messages) : xstrdup("");
    close_channels(helper);
    if (*words && status == W_EXITCODE(EXIT_OUR_FAILURE, 0))
        return fail(error, "%s", words);
    return fail(error, "the helper %s %s%s%s. %s", helper->name, ending, *words ? ": " : "", words,
                helper_advice(cause));
}

bool helper_receive(Helper *helper, Buf *answer, Error *error)
{
    AUTO_FRAME Frame frame = {0};
    if (!helper->pid)
        return explain_failure(helper, helper->start_error, error);
    if (!frame_receive(helper->socket, &frame, MESSAGE_MAX, now_ms() + ANSWER_MS))
        return explain_failure(helper, errno, error);
    buf_free(answer);
    *answer = frame.body;
    frame.body = (Buf){0};
    return true;
}

void helper_require(Helper *helper, Buf *answer)
{
    Error error;
    if (!helper_receive(helper, answer, &error))
        die("%s", error.text);
}

Reader helper_request(void)
{
    static Frame request;
    if (!frame_receive(STDIN_FILENO, &request, MESSAGE_MAX, NO_DEADLINE))
        die("this helper is started by agent-sandbox, which gives it a request; see --help");
    return reader_of(request.body.data, request.body.size);
}

void helper_reply(Buf *answer)
{
    if (!frame_send(STDOUT_FILENO, answer, NULL, 0, NO_DEADLINE))
        die_errno("cannot answer agent-sandbox");
    answer->size = 0;
}
