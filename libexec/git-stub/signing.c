/* Git before 2.43 drops what gpg says, and with it the reason why sign-stub could not sign. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "signing/protocol.h"
#include "state/places.h"
#include "stub.h"

enum { MESSAGES_MAX = 64 * 1024 };

/* This errs toward a match, which costs only a process. */
static bool mentions_signing(const Strings *words)
{
    FOR_EACH (word, words)
        if (strcasestr(*word, "sign") || starts_with(*word, "--local") ||
            (**word == '-' && (*word)[1] != '-' && strpbrk(*word, "Ssu")))
            return true;
    return false;
}

static bool may_sign(const Call *call)
{
    const Strings *signing =
        WORDS("am", "cherry-pick", "commit", "commit-tree", "merge", "pull", "push", "rebase", "revert", "tag");
    if (!strings_have(signing, call->command))
        return false;
    AUTO_FREE char *signer = jail_file(SIGNER_SOCKET_NAME);
    return mentions_signing(&call->options) || mentions_signing(&call->arguments) || exists(signer);
}

void show_signing_errors(const Call *call)
{
    if (!may_sign(call))
        return;
    const int messages = memory_file("", 0);
    const pid_t stub = getpid();
    AUTO_FREE char *path = format("/proc/%d/fd/%d", stub, messages);
    const pid_t git = setenv(SIGN_MESSAGES_VARIABLE, path, true) == 0 ? fork() : -1;
    if (git < 0 || (git == 0 && (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != stub)))
        die_errno("cannot start git");
    if (git == 0)
        return;
    /* The terminal sends these to git too, which ignores them while an editor runs. */
    if (signal(SIGINT, SIG_IGN) == SIG_ERR || signal(SIGQUIT, SIG_IGN) == SIG_ERR)
        die_errno("cannot take signals");
    const int status = wait_for(git);
    AUTO_BUF Buf text = {0};
    if (read_back(messages, MESSAGES_MAX, &text))
        (void)write_all(STDERR_FILENO, text.data, text.size); /* git's own status matters more */
    exit_like(status);
}
