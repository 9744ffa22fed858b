// sources: libexec/git-relay/push.c libexec/git-relay/request.c libexec/git-relay/lfs_json.c
/* What the git relay reads from the jail: an HTTP request, and in its body the commands of a push or an LFS message. */
#include <stdlib.h>

#include "../../libexec/git-relay/lfs_json.h"
#include "../../libexec/git-relay/push.h"
#include "../../libexec/git-relay/request.h"
#include "base/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The result does not depend on how the bytes arrive, and an allowed push names only allowed branches. */
static void check_push(const Buf *body)
{
    AUTO_PUSH Push whole = {0};
    AUTO_PUSH Push pieces = {0};
    AUTO_BUF Buf report = {0};
    const Parse result = push_parse(body->data, body->size, &whole);
    Parse by_pieces = PARSE_MORE;
    for (size_t size = 0; by_pieces == PARSE_MORE && size <= body->size; size++)
        by_pieces = push_parse(body->data, size, &pieces);
    if (result != by_pieces || whole.size != pieces.size)
        abort();
    push_report(&whole, WORDS("agent/*"), true, &report);
    free(push_summary(&whole));
    if (result == PARSE_DONE && push_is_allowed(&whole, WORDS("agent/*"), true, &(Error){0}, &(Error){0}))
        FOR_EACH (update, &whole.updates)
            if (update->deletes || !starts_with(update->name, "refs/heads/agent/") || strstr(update->name, ".."))
                abort();
}

static char *keep(const Strings *action, void *context)
{
    (void)context;
    FOR_EACH (value, action)
        if (starts_with(*value, "header=") && strpbrk(*value, "\r\n"))
            abort();
    return xstrdup("kept");
}

static void check_lfs(const Buf *body)
{
    LfsRequest batch, lock;
    AUTO_STRINGS Strings login = {0};
    (void)lfs_batch_parse(body, &batch);
    (void)lfs_lock_parse(body, &lock);
    (void)lfs_login_parse(body->data, &login);
    AUTO_FREE char *answer = lfs_batch_answer(body, body->size % 2, keep, NULL);
    if (answer && strstr(answer, "\"header\":{"))
        abort();
    free(lfs_message(body));
    lfs_request_free(&batch);
    lfs_request_free(&lock);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE const int input = memory_file(data, size);
    Incoming request = {.socket = input};
    Route route = {0};
    if (request_read_head(&request) && route_parse(request.method, request.target, &route) &&
        request_gather(&request, size)) {
        if ((route.want != WANT_ACTION && (strstr(route.rest, "/..") || strpbrk(route.rest, " #"))) ||
            (!request.chunked && request.has_ended && request.start.size != request.length))
            abort();
        check_push(&request.start);
        check_lfs(&request.start);
    }
    free(route.rest);
    request_free(&request);
    return 0;
}
