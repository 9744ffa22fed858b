#include "state/places.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "policy/policy.h"

/*
 * The path does not depend on the environment. A jail that shares /tmp must have this directory masked, and if it could
 * move, the jail could plant a cache where a launch with another environment would look. XDG_RUNTIME_DIR is also
 * unsuitable because it is removed at logout, while tmux and jobs keep running.
 */
const char *usual_runtime_dir(void)
{
    static const char *dir;
    if (!dir)
        dir = format("/tmp/agent-sandbox-%u", getuid());
    return dir;
}

const char *runtime_dir(bool create)
{
    const char *dir = usual_runtime_dir();
    struct stat info;
    if (create && mkdir(dir, S_IRWXU) < 0 && errno != EEXIST)
        return NULL;
    const bool ours = lstat(dir, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == getuid() &&
                      !(info.st_mode & (S_IRWXG | S_IRWXO));
    return ours ? dir : NULL;
}

char *session_dir(uid_t uid)
{
    return format("/run/user/%u", uid);
}

char *with_run_dir(const char *text, const char *run_dir)
{
    AUTO_FREE char *start = format("%s/", run_dir);
    return replaced(text, JAIL_RUN_DIR "/", start);
}

char *jail_file(const char *name)
{
    const char *dir = env_nonempty(JAIL_RUN_VARIABLE);
    return path_join(dir ? dir : JAIL_RUN_DIR, name);
}

char *project_key(const char *project)
{
    return format("%.40s-%016" PRIx64, path_name(project), hash_text(HASH_START, project));
}

char *project_cache_dir(const char *chosen_dir, const char *project)
{
    AUTO_FREE char *base = chosen_dir ? path_join(chosen_dir, "agent-sandbox") : user_cache_dir();
    AUTO_FREE char *key = project_key(project);
    return format("%s/projects/%s", base, key);
}

char *project_state_dir(const char *project)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *key = project_key(project);
    return format("%s/projects/%s", state, key);
}

char *told_dir(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "told");
}

char *run_state_dir(const char *run_id)
{
    AUTO_FREE char *state = user_state_dir();
    return format("%s/runs/%s", state, run_id);
}

char *aside_dir(const char *run_id)
{
    AUTO_FREE char *run = run_state_dir(run_id);
    return path_join(run, "aside-v1");
}
