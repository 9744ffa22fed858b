/* What this jail or an earlier one could have written, and so is neither run nor followed outside. */
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "survey/steps.h"

void note_writable(Survey *survey, const char *real)
{
    strings_add_once(&survey->paths.tainted, real);
    strings_add_once(&survey->writable, real);
}

/* Making home writable is a decision to trust the command. It does not taint home for later launches. */
static void note_grant(Survey *survey, const char *pattern)
{
    AUTO_STRINGS Strings paths = path_matches(&survey->paths, pattern, false);
    FOR_EACH (path, &paths) {
        AUTO_RESOLVED Resolved found = resolve(&survey->paths, *path);
        if (planted_link(&survey->paths, &found))
            continue;
        if (path_within(survey->places.home, found.path))
            strings_add(&survey->paths.tainted_for_now, found.path);
        else
            note_writable(survey, found.path);
    }
}

static void note_grants(Survey *survey, const Entries *values)
{
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].grant == GRANT_WRITE && key_is_path(key))
            FOR_EACH (entry, &values[key])
                note_grant(survey, entry->text);
}

/* The jail's changes to a private copy can reach the file that the link leads to. */
static void note_linked_settings(Survey *survey, const Entries *files)
{
    FOR_EACH (file, files)
        if (path_own_type(&survey->paths, file->text) == S_IFLNK)
            note_grant(survey, file->text);
}

void note_linked_grants(Survey *survey, const Policy *policy)
{
    note_grants(survey, policy->values);
    FOR_EACH (agent, &policy->agents) {
        if (!agent->active)
            continue;
        note_grants(survey, agent->values);
        note_linked_settings(survey, &agent->values[KEY_AGENT_COPIED_SETTINGS]);
        note_linked_settings(survey, &agent->values[KEY_AGENT_LINKED_SETTINGS]);
    }
}

void survey_taint(Survey *survey, const Policy *policy)
{
    survey->pointers.was_writable = writable_recall();
    strings_add_all(&survey->paths.tainted, survey->pointers.was_writable.items);
    note_writable(survey, policy->project);
    note_grants(survey, policy->values);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            note_grants(survey, agent->values);
    if (policy_choice(policy, KEY_HOME_ACCESS) == HOME_WRITE)
        strings_add(&survey->paths.tainted_for_now, survey->places.home);
    if (!policy_bool(policy, KEY_PRIVATE_TMP)) {
        note_grant(survey, "/tmp");
        note_grant(survey, "/var/tmp");
    }
    if (!policy_bool(policy, KEY_PRIVATE_IPC))
        note_grant(survey, "/dev/shm");
}

void refuse_planted_project(const Policy *policy)
{
    PathMap paths = host_path_map();
    paths.tainted = writable_recall();
    FOR_EACH (name, &policy->followed)
        refuse_planted(&paths, *name);
}

bool may_run_outside(const Survey *survey, const char *path)
{
    return *path == '/' && access(path, X_OK) == 0 && !is_dir(path) && !path_taint(&survey->paths, path);
}

char *find_program(const Survey *survey, const char *name)
{
    const char *own = survey->request.env_is_ours ? env_get(&survey->request.env, "PATH") : env_nonempty("PATH");
    const char *submitters = survey->request.job ? env_get(&survey->request.job->own_env, "PATH") : NULL;
    AUTO_FREE char *all = format("/usr/local/bin:/usr/bin:/bin:%s/bin:%s:%s", survey->places.prefix, own ? own : "",
                                 submitters ? submitters : "");
    AUTO_STRINGS Strings dirs = split(all, ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (may_run_outside(survey, path))
            return take_pointer(&path);
    }
    return NULL;
}
