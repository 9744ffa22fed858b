/* Only a child that can run nothing and write no file reads the jail's socket. */
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/process.h"
#include "base/system.h"
#include "seccomp/offline.h"
#include "signer.h"
#include "signing/object.h"

enum { CALLER_MS = 10000, CHECK_MS = 2 * CALLER_MS, CALLER_FD = 3, PARENT_FD = 4 };

static bool take_request(SignRequest *request, Buf *name, Error *error)
{
    AUTO_FRAME Frame frame = {0};
    if (!frame_receive(CALLER_FD, &frame, SIGN_FRAME_MAX, now_ms() + CALLER_MS))
        return fail(error, "the request is %s", errno == EMSGSIZE ? "over 8 MiB" : "cut short");
    Reader in = reader_of(frame.body.data, frame.body.size);
    if (!sign_request_get(&in, request))
        return fail(error, "the request is garbled");
    return request->ask != ASK_SIGNATURE || git_object_check(&request->object, name, error) ||
           fail_within(error, "only git's commits and tags are signed, and this is neither");
}

/* It answers with the objection or an empty text, the object's name, and the request. */
static _Noreturn void check(int caller, int parent)
{
    const int fds[] = {-1, -1, -1, [CALLER_FD] = caller, [PARENT_FD] = parent};
    if (!arrange_descriptors(fds, COUNT(fds)))
        _exit(EXIT_OUR_FAILURE);
    confine_to_reading();
    SignRequest request = {0};
    Buf name = {0}, verdict = {0};
    Error error;
    const bool is_good = take_request(&request, &name, &error);
    put_text(&verdict, is_good ? "" : error.text);
    put_text(&verdict, name.size ? name.data : "");
    sign_request_put(&verdict, is_good ? &request : &(SignRequest){0});
    _exit(!frame_send(PARENT_FD, &verdict, NULL, 0, NO_DEADLINE));
}

static bool receive_verdict(int caller, Frame *verdict)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    const pid_t child = fork();
    if (child == 0)
        check(caller, ends[1]);
    close(ends[1]);
    const bool has_verdict = child > 0 && frame_receive(ends[0], verdict, SIGN_FRAME_MAX, now_ms() + CHECK_MS);
    close(ends[0]);
    if (child > 0 && kill(child, SIGKILL) == 0)
        wait_for(child);
    return has_verdict;
}

bool read_request(int caller, SignRequest *request, Buf *name, Error *error)
{
    AUTO_FRAME Frame verdict = {0};
    const bool has_verdict = receive_verdict(caller, &verdict);
    Reader in = reader_of(verdict.body.data, has_verdict ? verdict.body.size : 0);
    AUTO_FREE char *objection = get_text(&in);
    *name = get_buf(&in);
    if (!sign_request_get(&in, request))
        return fail(error, "the request could not be checked");
    return !*objection || fail(error, "%s", objection);
}
