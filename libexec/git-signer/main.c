/* Signs a jail's commits and tags with the user's key. It serves one request at a time. */
#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/service.h"
#include "signer.h"
#include "state/log.h"

static const char usage[] = "Usage: git-signer DIRECTORY\n"
                            "Signs git's commits and tags for a jail, with the user's key, and nothing else.\n"
                            "agent-sandbox starts it on the first connection, with its settings on descriptor 3, the\n"
                            "run's log on 4 and its socket on 5. It makes DIRECTORY for temporary files.\n";

enum { SETTINGS_MAX = 64 * 1024 * 1024, ANSWER_MS = 10000, BACK_OFF_MS = 20, REFUSALS_MAX = 1000 };

static const char *key_as_asked(const SignerSettings *settings)
{
    const char *literal = settings->format == SIGN_SSH ? literal_ssh_key(settings->key) : NULL;
    return literal ? literal : *settings->key ? settings->key : DEFAULT_SSH_KEY;
}

/* To sign with another key than git asked for would be a wrong result that nobody sees. */
static bool is_offered(const SignerSettings *settings, const SignRequest *request, Error *error)
{
    if (*settings->problem)
        return fail(error, "%s", settings->problem);
    const char *home = starts_with(request->key, "~/") ? env_nonempty("HOME") : NULL;
    AUTO_FREE char *key = home ? path_join(home, request->key + strlen("~/")) : xstrdup(request->key);
    if (request->format == settings->format && (request->ask != ASK_SIGNATURE || equal(key, key_as_asked(settings))))
        return true;
    return fail(error,
                "git asks for the %s key '%.200s', but only the %s key '%.200s' is offered, which the user's own git "
                "configuration names. To use another here, the user can set it there, under [includeIf \"gitdir:...\"]",
                sign_formats[request->format].name, key, sign_formats[settings->format].name, key_as_asked(settings));
}

static SignOutcome decide(const Signer *signer, const SignRequest *request, SignAnswer *answer)
{
    if (!is_offered(&signer->settings, request, &answer->reason))
        return SIGN_NOT_OFFERED;
    const bool is_done = request->ask == ASK_SIGNATURE ? make_signature(signer, &request->object, answer)
                                                       : get_public_data(signer, answer);
    return is_done ? SIGN_DONE : SIGN_FAILED;
}

/* Every signature is logged. Refusals cost the jail nothing, so only the first are, lest they fill the log. */
static void record(const SignerSettings *settings, const Buf *name, const SignAnswer *answer)
{
    static const char *const decisions[] = {
        [SIGN_DONE] = "allowed", [SIGN_NOT_OFFERED] = "denied", [SIGN_REFUSED] = "denied", [SIGN_FAILED] = "failed"};
    static uint64_t refusals;
    refusals += answer->outcome != SIGN_DONE;
    if (answer->outcome != SIGN_DONE && refusals > REFUSALS_MAX)
        return;
    Buf line = log_begin("sign");
    json_text(&line, "decision", decisions[answer->outcome]);
    json_text(&line, "object", name->size ? name->data : "data that is no commit or tag");
    json_text(&line, "format", sign_formats[settings->format].name);
    json_text(&line, "key", key_as_asked(settings));
    if (answer->outcome != SIGN_DONE)
        json_text(&line, "reason", answer->reason.text);
    log_end(SERVICE_LOG_FD, &line);
}

static void serve(const Signer *signer, int caller)
{
    AUTO_SIGN_REQUEST SignRequest request = {0};
    AUTO_SIGN_ANSWER SignAnswer answer = {.outcome = SIGN_REFUSED};
    AUTO_BUF Buf name = {0};
    AUTO_BUF Buf reply = {0};
    if (read_request(caller, &request, &name, &answer.reason))
        answer.outcome = decide(signer, &request, &answer);
    if (request.ask == ASK_SIGNATURE)
        record(&signer->settings, &name, &answer);
    if (answer.outcome != SIGN_DONE)
        sign_answer_free(&answer);
    sign_answer_put(&reply, &answer);
    (void)frame_send(caller, &reply, NULL, 0, now_ms() + ANSWER_MS); /* the caller may have left */
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    AUTO_BUF Buf settings = {0};
    Signer signer = {.dir = argv[argc > 1]};
    if (argc != 2 || *signer.dir != '/' || !read_all(SERVICE_SETTINGS_FD, SETTINGS_MAX, &settings) ||
        !signer_settings_get(reader_of(settings.data, settings.size), &signer.settings))
        die("git-signer is started by agent-sandbox, which gives it its settings; see --help");
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        die_errno("git-signer cannot take signals");
    for (;;) {
        AUTO_CLOSE const int caller = accept4(SERVICE_FIRST_FD, NULL, NULL, SOCK_CLOEXEC);
        if (caller >= 0)
            serve(&signer, caller);
        else
            poll(NULL, 0, BACK_OFF_MS);
    }
}
