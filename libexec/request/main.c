/* sandbox-request: asks the user for a path, a host or a git remote, and waits for the answer. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "config/values.h"
#include "explain/inside.h"
#include "explain/network.h"
#include "policy/options.h"
#include "remote/url.h"
#include "request/request.h"
#include "state/find.h"
#include "state/live.h"
#include "state/places.h"

static const char usage[] =
    "Usage: sandbox-request [--rw] [--wait TIME] PATH|HOST[:PORT] [REASON]\n"
    "       sandbox-request [--wait TIME] --git-remote URL|--git-push BRANCH [REASON]\n"
    "Asks the user to let this jail read a path, write it (--rw), connect to a host, use a git remote with the\n"
    "user's credentials, or push a branch there, and waits for the answer.\n"
    "It waits 30 seconds for the user to see the request and 10 minutes for the answer, or TIME in all.\n"
    "Exits 0 if the jail has the access, and 1 if not. Write a relative path as ./NAME.\n";

enum { UNSEEN_MS = 30000, SEEN_MS = 600000, DESK_MS = 10000 };

static AccessRequest host_request(const char *text)
{
    char tidy[TARGET_TEXT_SIZE];
    const Target target = network_target(text);
    uint16_t port;
    if (!names_loopback(target_text(&target, tidy), &port))
        return (AccessRequest){.kind = access_kind(KEY_NETWORK_BLOCKLIST_EXCEPT), .subject = xstrdup(tidy)};
    if (!port)
        die("name the port of the service on the host, as in localhost:5432");
    return (AccessRequest){.kind = access_kind(KEY_HOST_PORTS), .subject = format("%u", port)};
}

static char *remote_subject(const char *url)
{
    Remote remote;
    Error error;
    if (!remote_parse(url, &remote, &error))
        die("that URL cannot be asked for: %s", error.text);
    return remote_location(&remote);
}

/* `kind` is NULL if no option has named one. */
static AccessRequest bare_request(const SandboxInfo *info, const AccessKind *kind, const char *subject)
{
    if (!kind && !names_path(subject))
        return host_request(subject);
    kind = kind ? kind : access_kind(KEY_READONLY_MOUNTS);
    return (AccessRequest){.kind = kind,
                           .subject = key_is_path(kind->key)         ? path_inside(info, subject)
                                      : kind->key == KEY_GIT_REMOTES ? remote_subject(subject)
                                                                     : xstrdup(subject)};
}

static const AccessKind *take_kind(int *argc, char **argv)
{
    static const KeyId named[] = {KEY_READONLY_MOUNTS, KEY_EXTRA_WRITABLE_PATHS, KEY_GIT_REMOTES, KEY_GIT_PUSH};
    const AccessKind *chosen = NULL;
    for (size_t i = 0; i < COUNT(named); i++) {
        if (!take_flag(argc, argv, access_kind(named[i])->option))
            continue;
        if (chosen)
            die("give one path or host, or one remote or branch, and then the reason; see sandbox-request --help");
        chosen = access_kind(named[i]);
    }
    return chosen;
}

static AccessRequest request_for(const SandboxInfo *info, const Strings *words, const AccessKind *kind)
{
    const char *subject = words->items[0];
    AccessRequest request = bare_request(info, kind, subject);
    AUTO_FREE char *reason = strings_join(&(Strings){words->items + 1, words->count - 1}, " ");
    request.reason = xstrndup(reason, strnlen(reason, REASON_MAX));
    if (!request.kind->is_askable(request.subject))
        die("'%s' cannot be asked for; name one path, TCP destination or branch, without wildcards or control "
            "characters",
            subject);
    return request;
}

/* Goes by the rules alone, which say nothing of what exists. */
static bool has_already(SandboxInfo *info, const AccessRequest *request)
{
    const KeyId key = request->kind->key;
    if (key_is_path(key)) {
        const Access access = path_info(info, request->subject).access;
        return access == ACCESS_WRITE || (access == ACCESS_READ && key == KEY_READONLY_MOUNTS);
    }
    if (is_for_git(request))
        return info_allows_git(info, key, request->subject);
    AUTO_BUF Buf unused = {0};
    AUTO_FREE char *target = format("%s%s", key == KEY_HOST_PORTS ? "localhost:" : "", request->subject);
    return network_why(info, target, &unused);
}

/* The desk may turn a caller away before it has sent anything, so a failure to send decides nothing. */
static int send_request(const AccessRequest *request, const char *option)
{
    AUTO_FREE char *path = jail_file(REQUEST_SOCKET_NAME);
    AUTO_BUF Buf bytes = {0};
    const int desk = unix_connect(path);
    if (desk < 0 && errno != ENOENT)
        die_with(1,
                 "cannot ask the user (%s), perhaps because of the agent's own sandbox. The user can run: "
                 "agent-sandbox-ctl allow %s",
                 strerror(errno), option);
    if (desk < 0)
        die_with(1, "nobody can be asked from this jail, as in a Slurm job. The user can start it with: %s", option);
    request_put(&bytes, request);
    (void)frame_send(desk, &bytes, NULL, 0, now_ms() + DESK_MS);
    return desk;
}

static RequestState hear(int desk, int64_t deadline, char **run)
{
    AUTO_FRAME Frame frame = {0};
    if (!frame_receive(desk, &frame, REQUEST_FRAME_MAX, deadline))
        return REQUEST_UNANSWERED;
    Reader in = reader_of(frame.body.data, frame.body.size);
    const uint32_t state = get_u32(&in);
    *run = *run ? *run : get_text(&in);
    return state < REQUEST_STATE_COUNT ? (RequestState)state : REQUEST_INVALID;
}

/* `wait_ms` is 0 for the usual times. */
static RequestState await_answer(int desk, uint64_t wait_ms, char **run)
{
    RequestState state = hear(desk, now_ms() + DESK_MS, run);
    const int64_t began = now_ms();
    if (state == REQUEST_WAITING)
        say("waiting for the user, who answers with `agent-sandbox-ctl watch` in another terminal on %s", host_name());
    while (state < REQUEST_GRANTED)
        state = hear(desk, began + (wait_ms ? (int64_t)wait_ms : state == REQUEST_SHOWN ? SEEN_MS : UNSEEN_MS), run);
    return state;
}

static void describe(RequestState state, const char *option, const char *run, Buf *out)
{
    static const char *const texts[REQUEST_STATE_COUNT] = {
        [REQUEST_GRANTED] = "The user allowed it, and it works now",
        [REQUEST_GRANTED_ONCE] = "The user allowed it once, and it works now",
        [REQUEST_REFUSED] = "The user said no, so do not ask again or look for a way round",
        [REQUEST_FAILED] = "The user agreed, but it could not be granted to this jail. The user was told why",
        [REQUEST_UNANSWERED] = "Nobody answered",
        [REQUEST_TOO_MANY] = "There are too many requests, so this one was not passed on. Wait a minute",
        [REQUEST_INVALID] = "The request was not understood"};
    buf_format(out, "%s: %s\n", texts[state], option);
    if (state == REQUEST_UNANSWERED && run)
        buf_format(out,
                   "Tell the user to run this in another terminal on %s:\n  agent-sandbox-ctl allow %s --run %s\n"
                   "Or the user can leave `agent-sandbox-ctl watch` running there, and you can ask again.\n",
                   host_name(), option, short_run_id(run));
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    const AccessKind *kind = take_kind(&argc, argv);
    const char *time = take_value(&argc, argv, "--wait");
    const int first = argc > 1 && equal(argv[1], "--") ? 2 : 1;
    uint64_t wait_ms = 0;
    if (argc <= first || !*argv[first] || (first == 1 && *argv[1] == '-'))
        die("give one path or host, and then the reason; see sandbox-request --help");
    if (time && !value_number(TYPE_TIME, time, &wait_ms))
        die("--wait takes a time such as 90s or 10m, not '%s'", time);
    SandboxInfo info = sandbox_info_load();
    AUTO_REQUEST AccessRequest request = request_for(&info, &(Strings){argv + first, (size_t)(argc - first)}, kind);
    AUTO_FREE char *option = request_option(&request);
    AUTO_FREE char *run = NULL;
    AUTO_BUF Buf text = {0};
    const bool is_needed = !has_already(&info, &request);
    const RequestState state =
        is_needed ? await_answer(send_request(&request, option), wait_ms, &run) : REQUEST_GRANTED;
    if (is_needed)
        describe(state, option, run, &text);
    else
        buf_format(&text, "The sandbox allows that already: %s\n", option);
    print_out(&text);
    return state != REQUEST_GRANTED && state != REQUEST_GRANTED_ONCE;
}
