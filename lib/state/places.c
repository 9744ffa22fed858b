#include "state/places.h"

#include <inttypes.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "policy/policy.h"

char *session_dir(uid_t uid)
{
    return format("/run/user/%u", uid);
}

char *with_run_dir(const char *text, const char *run_dir)
{
    AUTO_FREE char *start = format("%s/", run_dir);
    return replaced(text, JAIL_RUN_DIR "/", start);
}

Strings state_environment(void)
{
    AUTO_FREE char *state = home_state_dir();
    AUTO_FREE char *state_home = path_parent(state);
    Strings env = message_environment();
    env_set(&env, "XDG_STATE_HOME", state_home);
    return env;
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

char *run_log_path(const char *run_id)
{
    AUTO_FREE char *dir = run_state_dir(run_id);
    return path_join(dir, "log.jsonl");
}

char *job_index_dir(void)
{
    AUTO_FREE char *state = user_state_dir();
    return path_join(state, "jobs-v1");
}

Strings project_keys_in(const char *dir, const char *project)
{
    Strings names = {0};
    if (project)
        strings_take(&names, project_key(project));
    else
        (void)list_dir(AT_FDCWD, dir, &names); /* it is made on first use */
    return names;
}
