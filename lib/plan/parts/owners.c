/* For programs that check who owns a system file. In a user namespace root's files seem to be nobody's. */
#include <string.h>

#include "base/environment.h"
#include "plan/parts.h"
#include "state/places.h"

#define ROOTS_FILES JAIL_RUN_DIR "/root-owned"

/* A program such as ssh also accepts a file of the user's. The copy is read-only, and only covers what is shown. */
static void add_copies(const Survey *survey, Rules *rules)
{
    FOR_EACH (file, &survey->system.owner_checked)
        cover_if_shown(rules, file->path, file->content, "", "OWNER_CHECKED_FILES");
}

/* No file can be made to belong to root, so an agent that insists on that is told which ones do outside. */
static void add_system_files(const Survey *survey, Rules *rules)
{
    AUTO_STRINGS Strings roots = {0};
    FOR_EACH (file, &survey->agents.system_files) {
        FOR_EACH (path, &file->roots)
            strings_add_once(&roots, *path);
        AUTO_FREE char *real = resolve_path(rules->paths, file->path);
        if (strings_have(&file->roots, real))
            add_path(rules, RULE_READ, file->path, "AGENT_SYSTEM_FILES");
    }
    AUTO_FREE char *text = strings_join(&roots, "\n");
    if (survey->agents.system_files.count)
        add_file(rules, ROOTS_FILES, text, "AGENT_SYSTEM_FILES");
}

void add_owner_checked_files(const Survey *survey, Rules *rules)
{
    if (survey->backend->can_remap)
        add_copies(survey, rules);
    add_system_files(survey, rules);
}

/* Adds to the user's value. False if the admin forbids the variable. */
static bool extend_variable(const Assigner *to, const Entry *entry)
{
    AUTO_FREE char *name = env_name(entry->text);
    AUTO_FREE char *ours = with_run_dir(entry->text + strlen(name) + 1, to->survey->inside.run_dir);
    const char *before = environment_get(to->env, name);
    AUTO_FREE char *both = format("%s=%s%s%s", name, before ? before : "", before ? " " : "", ours);
    if (!before || !strstr(before, ours))
        assign(to, KEY_AGENT_SYSTEM_ENV, entry, both);
    const char *after = environment_get(to->env, name);
    return after && strstr(after, ours);
}

void set_system_file_variables(const Assigner *to)
{
    if (!to->survey->backend->has_user_namespace)
        return;
    FOR_EACH (file, &to->survey->agents.system_files)
        FOR_EACH (entry, &file->agent->values[KEY_AGENT_SYSTEM_ENV])
            if (!extend_variable(to, entry))
                notice(to->notices,
                       "%s will ignore %s, as root seems not to own it in a jail and the admin forbids setting %.*s; "
                       "tell your admin",
                       file->agent->name, file->path, (int)strcspn(entry->text, "="), entry->text);
}

void check_system_files(const Survey *survey, const View *view, Notices *notices)
{
    FOR_EACH (file, &survey->agents.system_files) {
        const Verdict verdict = view_lookup(view, &survey->paths, file->path);
        if (!verdict_is_shown(&verdict))
            notice(notices,
                   "%s will run without its system settings, as the jail does not show %s; `agent-sandbox-ctl explain "
                   "path` tells why",
                   file->agent->name, file->path);
    }
}
