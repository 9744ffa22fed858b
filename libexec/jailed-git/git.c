/* Runs git with no hook, monitor, filter or network. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/process.h"
#include "jail/real_git.h"
#include "jailed_git.h"

enum { MESSAGES_MAX = 1024 * 1024 };

/* The start of every command line. */
static Strings command;

static Strings environment_for(Git git)
{
    const char *const chosen[][2] = {{"GIT_DIR", git.dir},
                                     {"GIT_WORK_TREE", git.work_tree},
                                     {"GIT_OBJECT_DIRECTORY", git.objects},
                                     {"GIT_INDEX_FILE", git.index},
                                     {"GIT_SHALLOW_FILE", git.shallow},
                                     {"LC_ALL", "C"},
                                     {"GIT_NO_REPLACE_OBJECTS", "1"},
                                     {"GIT_NO_LAZY_FETCH", "1"},
                                     {"GIT_OPTIONAL_LOCKS", "0"}};
    Strings env = env_current();
    for (size_t i = 0; i < COUNT(chosen); i++)
        if (chosen[i][1])
            env_set(&env, chosen[i][0], chosen[i][1]);
    return env;
}

/* A failure that is not git's own answer must not be taken for one. */
static int run(Git git, const Strings *words, int input, int output, int messages)
{
    AUTO_STRINGS Strings line = {0}, env = environment_for(git);
    strings_add_all(&line, command.items);
    strings_add_all(&line, words->items);
    const int fds[] = {input, output, messages};
    const char *dir = git.cwd ? git.cwd : project;
    const pid_t pid =
        spawn(&(Spawn){.argv = line.items, .env = env.items, .dir = dir, .fds = fds, .fd_count = COUNT(fds)});
    const int status = pid < 0 ? -1 : wait_for(pid);
    if (status < 0 || !WIFEXITED(status))
        die("git %s %s", words->items[0], failure_text(status));
    return WEXITSTATUS(status);
}

static Buf printed(int file, size_t max)
{
    Buf bytes = {0};
    if (!read_back(file, max, &bytes))
        die_errno("cannot read what git printed");
    return bytes;
}

static int input_of(Git git)
{
    return git.input ? memory_file(git.input->data, git.input->size) : -1;
}

int git_status(Git git, const Strings *words, Buf *out)
{
    AUTO_CLOSE const int input = input_of(git), output = out ? memory_file("", 0) : -1;
    const int status = run(git, words, input, output, -1);
    if (out)
        *out = printed(output, SIZE_MAX / 2);
    return status;
}

bool git_works(Git git, const Strings *words)
{
    return git_status(git, words, NULL) == 0;
}

const char *git_text(Git git, const Strings *words)
{
    AUTO_BUF Buf out = {0};
    return git_status(git, words, &out) == 0 && out.size ? xstrndup(out.data, out.size - 1) : "";
}

void git_must_stream(Git git, const Strings *words, int input, int output)
{
    AUTO_CLOSE const int messages = memory_file("", 0);
    if (run(git, words, input, output, messages) == 0)
        return;
    AUTO_BUF Buf said = printed(messages, MESSAGES_MAX);
    AUTO_STRINGS Strings lines = split(said.data, "\n");
    die("git %s failed: %s", words->items[0], strings_join(&lines, " "));
}

Buf git_must(Git git, const Strings *words)
{
    AUTO_CLOSE const int input = input_of(git), output = memory_file("", 0);
    git_must_stream(git, words, input, output);
    return printed(output, SIZE_MAX / 2);
}

Git with_input(Git git, const Buf *input)
{
    git.input = input;
    return git;
}

void disable_filters(Git git)
{
    AUTO_BUF Buf out = {0};
    (void)git_status(
        git, WORDS("config", "-z", "--name-only", "--get-regexp", "^filter\\..*\\.(clean|smudge|process|required)$"),
        &out);
    AUTO_STRINGS Strings keys = strings_from(&out);
    FOR_EACH (key, &keys) {
        strings_add(&command, "-c");
        strings_take(&command, format("%s=", *key));
    }
}

/* The system's git comes first, as PATH may lead into the project. The user's variables must not choose a repository.
 */
void git_prepare(void)
{
    AUTO_FREE char *dirs = format("/usr/local/bin:/usr/bin:/bin:%s", env_nonempty("PATH") ? env_nonempty("PATH") : "");
    strings_take(&command, find_real_git(dirs));
    AUTO_STRINGS Strings names = split(git_text((Git){0}, WORDS("rev-parse", "--local-env-vars")), "\n");
    FOR_EACH (name, &names)
        if (unsetenv(*name) < 0)
            die_errno("cannot unset %s", *name);
    STRINGS_ADD(&command, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", "-c", "gc.auto=0", "-c",
                "protocol.allow=never", "-c", "log.showSignature=false");
}
