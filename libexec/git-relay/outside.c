#include "outside.h"

#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "paths/host.h"
#include "state/memory.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

enum { COMMAND_MS = 60000, OUTPUT_MAX = 512 * 1024 };

char *full_path(const Outside *outside, const char *dir, const char *path)
{
    return word_as_path(outside->home, dir, path);
}

bool file_is_users(const Outside *outside, const char *dir, const char *path, Problem *problem)
{
    AUTO_FREE char *whole = full_path(outside, dir, path);
    if (!path_taint(&outside->paths, whole))
        return true;
    fail(&problem->why, "the git relay would use %s outside the jail, but a jail could have written it", whole);
    fail(&problem->fix, "The user can put a copy where no jail has had write access, and keep home read-only");
    return refuse_by_policy(problem);
}

static bool program_is_users(const Outside *outside, const char *name, Problem *problem)
{
    AUTO_STRINGS Strings dirs = split(env_get(&outside->env, "PATH"), ":");
    AUTO_FREE char *helper = format("git-credential-%s", name);
    FOR_EACH (dir, &dirs)
        if (!file_is_users(outside, *dir, name, problem) || !file_is_users(outside, *dir, helper, problem))
            return false;
    return true;
}

bool command_is_users(const Outside *outside, const char *command, Problem *problem)
{
    AUTO_STRINGS Strings words = shell_command_words(command);
    FOR_EACH (word, &words)
        if (strchr(*word, '/') ? !file_is_users(outside, "/", *word, problem)
                               : !program_is_users(outside, *word, problem))
            return false;
    return true;
}

static void clean_path(Outside *outside)
{
    AUTO_FREE char *all = format("%s:" SYSTEM_PATH, env_nonempty("PATH") ? env_nonempty("PATH") : "");
    AUTO_STRINGS Strings dirs = split(all, ":"), kept = {0};
    FOR_EACH (dir, &dirs)
        if (**dir == '/' && !path_taint(&outside->paths, *dir))
            strings_add_once(&kept, *dir);
    AUTO_FREE char *path = strings_join(&kept, ":");
    env_set(&outside->env, "PATH", path);
}

bool outside_prepare(Outside *outside, Problem *problem)
{
    outside->paths = host_path_map();
    outside->paths.tainted = writable_recall();
    strings_add_all(&outside->paths.tainted, outside->settings->tainted.items);
    outside->env = env_current();
    outside->home = env_nonempty("HOME");
    clean_path(outside);
    env_set(&outside->env, "GIT_TERMINAL_PROMPT", "0");
    return git_config_read(outside, problem);
}

/* The system's comes first, as one from a module may need variables that are not passed on. */
char *outside_program(const Outside *outside, const char *name, Problem *problem)
{
    AUTO_FREE char *all = format(SYSTEM_PATH ":%s", env_get(&outside->env, "PATH"));
    AUTO_STRINGS Strings dirs = split(all, ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (access(path, X_OK) == 0 && !is_dir(path) && !path_taint(&outside->paths, path))
            return take_pointer(&path);
    }
    fail(&problem->why, "the git relay needs %s outside the jail, in a place that no jail can write; install it", name);
    return NULL;
}

int outside_run(const Outside *outside, const Strings *argv, const char *input, Buf *output, Buf *errors)
{
    AUTO_CLOSE const int from = input ? memory_file(input, strlen(input)) : -1;
    AUTO_CLOSE const int to = memory_file("", 0), messages = errors ? memory_file("", 0) : -1;
    const int fds[] = {from, to, messages};
    const pid_t pid =
        spawn(&(Spawn){argv->items, outside->env.items, .fds = fds, .fd_count = COUNT(fds), .own_session = true});
    const int status = pid < 0 ? -1 : wait_or_kill(pid, now_ms() + COMMAND_MS);
    buf_text(output, "");
    if (errors && !read_back(messages, OUTPUT_MAX, errors))
        buf_text(errors, "");
    return read_back(to, OUTPUT_MAX, output) ? status : -1;
}
