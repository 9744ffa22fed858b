#include "call.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"

enum { MESSAGE_MAX = 2048, SEND_MS = 30000 };

/* The caller's descriptors may be non-blocking. While waiting for room, this also watches for the caller's exit. */
static bool write_to_caller(const Call *call, int fd, const char *bytes, size_t size)
{
    while (size) {
        const ssize_t written = write(fd, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
            continue;
        }
        struct pollfd watched[] = {{fd, POLLOUT, 0}, {call->socket, POLLRDHUP, 0}};
        if ((errno != EAGAIN && errno != EINTR) || call->socket < 0 ||
            TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0 || watched[1].revents)
            return false;
    }
    return true;
}

static _Noreturn void end_call(Call *call, int wait_status, const char *refusal)
{
    FOR_EACH (path, &call->tickets)
        remove_tree(AT_FDCWD, *path);
    job_room_release();
    journal(call, shell_status(wait_status), refusal);
    const SlurmNote note = {.kind = SLURM_EXIT, .number = (uint32_t)wait_status, .fd = -1};
    /* Our copies are closed first, so that a reader of the caller's pipes sees end of file when the caller exits. */
    for (size_t i = 0; i < COUNT(call->fds); i++)
        close_at_exit(&call->fds[i]);
    slurm_note_send(call->socket, &note, now_ms() + SEND_MS);
    _exit(0);
}

void finish(Call *call, int wait_status)
{
    end_call(call, wait_status, NULL);
}

static void tell_text(const Call *call, const char *text)
{
    AUTO_FREE char *line = format("agent-sandbox: %.40s: %s", call->asked.command, text);
    AUTO_FREE char *safe = escaped(line);
    AUTO_FREE char *whole = format("%s\n", safe);
    write_to_caller(call, call->fds[STDERR_FILENO], whole, strlen(whole));
}

void tell(const Call *call, const char *pattern, ...)
{
    char text[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(text, sizeof text, pattern, arguments);
    va_end(arguments);
    tell_text(call, text);
}

void withhold(const Call *call, const char *pattern, ...)
{
    char reason[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(reason, sizeof reason, pattern, arguments);
    va_end(arguments);
    tell_text(call, reason);
    journal(call, 0, reason);
}

void refuse(Call *call, const char *pattern, ...)
{
    char reason[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, pattern);
    (void)vsnprintf(reason, sizeof reason, pattern, arguments);
    va_end(arguments);
    tell_text(call, reason);
    end_call(call, W_EXITCODE(1, 0), reason);
}

void emit(Call *call, const char *bytes, size_t size)
{
    if (!write_to_caller(call, call->fds[STDOUT_FILENO], bytes, size))
        finish(call, errno == EPIPE ? W_EXITCODE(0, SIGPIPE) : W_EXITCODE(1, 0));
}

/* The answer has no deadline, because a person may be typing the script. Signals that arrive meanwhile are dropped. */
SlurmNote ask_stub(Call *call, const SlurmNote *question)
{
    SlurmNote answer = {.kind = SLURM_SIGNAL, .fd = -1};
    bool heard = slurm_note_send(call->socket, question, now_ms() + SEND_MS);
    while (heard && answer.kind == SLURM_SIGNAL) {
        slurm_note_free(&answer);
        heard = slurm_note_receive(call->socket, &answer, NO_DEADLINE);
    }
    if (heard && answer.kind == SLURM_ANSWER)
        return answer;
    if (call->relay_to && kill(call->relay_to, SIGHUP) == 0)
        return (SlurmNote){.number = W_EXITCODE(0, SIGHUP), .fd = -1};
    finish(call, W_EXITCODE(EXIT_OUR_FAILURE, 0));
}

SlurmNote ask_about(Call *call, SlurmKind kind, uint32_t number, const char *path)
{
    AUTO_NOTE SlurmNote question = {.kind = kind, .number = number, .fd = -1};
    buf_text(&question.bytes, path);
    return ask_stub(call, &question);
}

const char *user_name(const Call *call)
{
    return call->chaperon->policy->user.name;
}
