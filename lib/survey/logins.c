/* The logins that a route keeps outside the jail, and what else is in the directories that hold them. */
#include "agent/profile.h"
#include "base/path.h"
#include "base/system.h"
#include "state/stand_in.h"
#include "survey/steps.h"

bool find_login_command(const Survey *survey, const Policy *policy, KeySource *source)
{
    const char *route = source->credential->name;
    FOR_EACH (agent, &policy->agents) {
        if (!entries_have(&agent->values[KEY_AGENT_LOGIN_ROUTE], route))
            continue;
        const Entry *file = agent_kept_login(policy, agent);
        if (!file)
            return false;
        strings_take(&source->command, helper_path("login"));
        strings_add(&source->command, route);
        strings_take(&source->command, resolve_path(&survey->paths, file->text));
        return true;
    }
    return true;
}

/* An agent's backups and unfinished versions of its login file have that file's name in theirs. */
static void add_entry(const Survey *survey, KeptLogin *login, const char *name)
{
    AUTO_FREE char *path = path_join(login->dir, name);
    if (strstr(name, path_name(login->path)) || agent_lays_out(login->agent, "own", name))
        return;
    view_look_up(&survey->paths, path);
    if (!agent_lays_out(login->agent, "copy", name)) {
        strings_add(&login->shared, path);
        return;
    }
    char *text = path_own_type(&survey->paths, path) == S_IFREG ? read_unplanted(&survey->paths, path) : NULL;
    if (text)
        PUSH(&login->copies, (NewFile){take_pointer(&path), text});
}

static void add_wanted_dirs(const Survey *survey, KeptLogin *login)
{
    AUTO_STRINGS Strings names = agent_layout(login->agent, "make");
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(login->dir, *name);
        view_look_up(&survey->paths, path);
        if (path_ask(&survey->paths, PATH_INFO, path)->problem)
            strings_add(&login->to_make, path);
    }
}

void survey_kept_login(Survey *survey, const Policy *policy, const Agent *agent)
{
    const Entry *file = agent_kept_login(policy, agent);
    if (!file)
        return;
    const char *route = agent->values[KEY_AGENT_LOGIN_ROUTE].items->text;
    AUTO_FREE char *parent = path_parent(file->text);
    KeptLogin login = {.agent = agent, .route = route, .dir = resolve_path(&survey->paths, parent)};
    login.path = path_join(login.dir, path_name(file->text));
    login.stand_in = stand_in_for(route, "");
    if (path_own_type(&survey->paths, login.path) == S_IFLNK)
        die("%s cannot keep %s outside the jail, as that is a symbolic link; put the file itself there", route,
            file->text);
    view_look_up_block(&survey->paths, login.path);
    FOR_EACH (name, &path_ask(&survey->paths, PATH_NAMES, login.dir)->found)
        add_entry(survey, &login, *name);
    add_wanted_dirs(survey, &login);
    PUSH(&survey->agents.kept_logins, login);
}
