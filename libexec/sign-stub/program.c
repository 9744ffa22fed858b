/* The two places where a key can be: with the signer outside, and with the real program in the jail. */
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "jail/real_git.h"
#include "state/places.h"
#include "stub.h"

enum { SETTINGS_MAX = 1024 * 1024, ANSWER_MAX = 64 * 1024 * 1024 };

size_t value_index(const Call *call, const char *option)
{
    for (size_t i = 1; i < call->arguments.count; i++)
        if (equal(call->arguments.items[i - 1], option))
            return i;
    return 0;
}

/* The last value of gpg.FORMAT.program before ours, or NULL. */
static char *configured_program(SignFormat chosen)
{
    AUTO_FREE char *git = find_real_git(env_nonempty("PATH"));
    AUTO_FREE char *key =
        format("^gpg\\.(%s\\.)%sprogram$", sign_formats[chosen].name, chosen == SIGN_OPENPGP ? "?" : "");
    AUTO_FREE char *ours = format(SIGN_STUB_START "%s", sign_formats[chosen].name);
    AUTO_CLOSE const int output = memory_file("", 0);
    AUTO_BUF Buf text = {0};
    const pid_t pid = spawn(&(Spawn){WORDS(git, "config", "--path", "--get-regexp", key)->items, environ, ".",
                                     (const int[]){-1, output}, .fd_count = 2});
    if (pid < 0 || wait_for(pid) != 0 || !read_back(output, SETTINGS_MAX, &text))
        return NULL;
    AUTO_STRINGS Strings lines = split(text.data, "\n");
    for (size_t i = lines.count; i--;) {
        const char *value = strchr(lines.items[i], ' ');
        if (value && !equal(path_name(value), ours))
            return xstrdup(value + 1);
    }
    return NULL;
}

/* A program of the user's own that the jail cannot see gives way to the usual one, which can still verify. */
static _Noreturn void become_program(const Call *call, const Buf *input)
{
    const char *const programs[] = {configured_program(call->format), sign_formats[call->format].program};
    if (input && dup2(memory_file(input->data, input->size), STDIN_FILENO) < 0)
        die_errno("cannot pass on git's input");
    for (size_t i = !programs[0]; i < COUNT(programs); i++) {
        Strings argv = {0};
        strings_add(&argv, programs[i]);
        strings_add_all(&argv, call->arguments.items);
        execvp(*argv.items, argv.items);
    }
    die_with(EXIT_NOT_FOUND, "cannot run %s in the jail: %s", programs[1], strerror(errno));
}

int run_program(const Call *call, const Buf *input)
{
    const pid_t pid = fork();
    if (pid < 0)
        die_errno("cannot start %s", sign_formats[call->format].program);
    if (pid == 0)
        become_program(call, input);
    return shell_status(wait_for(pid));
}

/* The signer limits the time of each request, and serves others first, so there is no deadline here. */
SignAnswer ask_signer(const SignRequest *request)
{
    AUTO_FREE char *path = jail_file(SIGNER_SOCKET_NAME);
    SignAnswer answer = {.outcome = SIGN_NOT_OFFERED};
    if (!exists(path)) {
        fail(&answer.reason, "the user's signing key stays outside the jail. The user can start agent-sandbox with "
                             "--git-sign, or set GIT_SIGN = true");
        return answer;
    }
    AUTO_CLOSE const int signer = unix_connect(path);
    AUTO_BUF Buf question = {0};
    AUTO_FRAME Frame reply = {0};
    sign_request_put(&question, request);
    if (signer < 0 || !frame_send(signer, &question, NULL, 0, NO_DEADLINE) ||
        !frame_receive(signer, &reply, ANSWER_MAX, NO_DEADLINE) ||
        !sign_answer_get(reader_of(reply.body.data, reply.body.size), &answer)) {
        answer.outcome = SIGN_FAILED;
        fail(&answer.reason, "the signer outside the jail did not answer: %s", strerror(errno));
    }
    return answer;
}
