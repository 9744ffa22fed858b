/* Finds, configures and runs the real git. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "jail/git_settings.h"
#include "jail/real_git.h"
#include "state/places.h"
#include "stub.h"

const char *real_git(void)
{
    static char *found;
    if (!found)
        found = find_real_git(env_nonempty("PATH"));
    return found;
}

static Strings command_line(const Call *call)
{
    Strings line = {0};
    strings_add(&line, real_git());
    strings_add_all(&line, call->options.items);
    return line;
}

void become_git(const Call *call)
{
    Strings line = command_line(call);
    if (*call->command)
        strings_add(&line, call->command);
    strings_add_all(&line, call->arguments.items);
    execv(real_git(), line.items);
    die_with(EXIT_CANNOT_RUN, "cannot run %s: %s", real_git(), strerror(errno));
}

static bool run_git(const Call *call, const Strings *words, const Buf *input, bool with_messages, Buf *out)
{
    AUTO_STRINGS Strings line = command_line(call), env = env_current();
    AUTO_CLOSE const int from = input ? memory_file(input->data, input->size) : -1, to = memory_file("", 0);
    strings_add_all(&line, words->items);
    env_set(&env, "LC_ALL", "C");
    const int fds[] = {from, to, with_messages ? to : -1};
    const pid_t pid = spawn(&(Spawn){line.items, env.items, ".", fds, COUNT(fds), .outlives_us = true});
    const bool succeeded = pid > 0 && wait_for(pid) == 0;
    return (!out || read_back(to, SIZE_MAX / 2, out)) && succeeded;
}

bool ask_git(const Call *call, const Strings *words, const Buf *input, Buf *out)
{
    return run_git(call, words, input, false, out);
}

bool hear_git(const Call *call, const Strings *words, Buf *out)
{
    return run_git(call, words, NULL, true, out);
}

char *git_line(const Call *call, const Strings *words)
{
    AUTO_BUF Buf out = {0};
    return ask_git(call, words, NULL, &out) && out.size ? xstrndup(out.data, out.size - 1) : NULL;
}

static void set_parameters(const char *first, const char *second)
{
    AUTO_FREE char *both = git_parameters_join(first, second);
    if (setenv(GIT_PARAMETERS, both, true) < 0)
        die_errno("cannot set " GIT_PARAMETERS);
}

void configure(const char *key, const char *value)
{
    AUTO_FREE char *parameter = git_parameter(key, value);
    set_parameters(env_nonempty(GIT_PARAMETERS), parameter);
}

/* The variable may have been removed on the way. The stub works out for itself what to ignore. */
void use_our_settings(void)
{
    AUTO_FREE char *run_dir = path_parent(jail_file(GIT_SETTINGS_NAME));
    AUTO_FREE char *all = git_includes(run_dir, true);
    AUTO_FREE char *wanted = git_includes(run_dir, false);
    const char *given = env_nonempty(GIT_PARAMETERS);
    AUTO_FREE char *kept = replaced(given ? given : "", all, wanted);
    set_parameters(strstr(kept, wanted) ? NULL : wanted, kept);
}
