/* The files that a profile gives its agent. They exist only inside the jail. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "paths/map.h"
#include "plan/agents.h"
#include "plan/parts.h"

static char *file_name(const Entry *line)
{
    char *name = xstrndup(line->text, strcspn(line->text, "="));
    if (!line->text[strlen(name)] || !*name || *name == '/' || strstr(name, ".."))
        die("%s: write NAME=LINE, where NAME is a relative path without '..'", origin_text(line->origin));
    return name;
}

static char *file_text(const Plan *plan, const Entries *lines, const char *name)
{
    AUTO_FREE char *start = format("%s=", name);
    AUTO_BUF Buf text = {0};
    FOR_EACH (line, lines)
        if (starts_with(line->text, start))
            buf_format(&text, "%s\n", line->text + strlen(start));
    return replaced(text.data, "{note}", plan->note);
}

static void add_files(Plan *plan, const Entries *lines, const char *dir)
{
    AUTO_STRINGS Strings done = {0};
    FOR_EACH (line, lines) {
        AUTO_FREE char *name = file_name(line);
        if (strings_have(&done, name))
            continue;
        strings_add(&done, name);
        AUTO_FREE char *path = path_join(dir, name);
        AUTO_FREE char *text = file_text(plan, lines, name);
        view_file(&plan->view, path, text, "an agent's profile");
    }
}

static bool has_line_for(const Entries *lines, const char *entry)
{
    FOR_EACH (line, lines)
        if (starts_with(line->text, entry) && strchr("/=", line->text[strlen(entry)]))
            return true;
    return false;
}

static void show_users_entries(Plan *plan, const Agent *agent, const char *dir)
{
    AUTO_STRINGS Strings names = {0};
    if (!list_dir(AT_FDCWD, dir, &names))
        return;
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        AUTO_FREE char *target = read_link(AT_FDCWD, path);
        if (target)
            plan_warn(plan, "%s is left out, as a jail could have made that link; put a copy in its place", path);
        else if (!has_line_for(&agent->values[KEY_AGENT_DROP_IN_FILES], *name))
            view_rule(&plan->view, RULE_READ, path, "AGENT_DROP_IN");
    }
}

static bool is_blocked(const Policy *policy, const char *path)
{
    return entries_have(policy_list(policy, KEY_EXTRA_BLOCKED_PATHS), path) ||
           entries_have(policy_list(policy, KEY_BLOCKED_FILES), path) ||
           entries_have(policy_list(policy, KEY_SECRET_PATHS), path);
}

/* A directory of ours takes its place and holds the user's entries, so ours need no mount point on the host. */
static bool open_drop_in(Plan *plan, const Agent *agent, const Entry *dir)
{
    AUTO_RESOLVED Resolved found = resolve(dir->text);
    if (view_planted_link(&plan->view, &found) || (!found.problem && !S_ISDIR(found.info.st_mode))) {
        plan_warn(plan, "%s gets no note about the jail, as %s is a link or a file; make it a directory", agent->name,
                  dir->text);
        return false;
    }
    view_make_dir(&plan->view, dir->text);
    view_add(&plan->view, (Rule){.kind = RULE_OWN,
                                 .path = dir->text,
                                 .source = format("%s/drop-in-%zu", plan->run_dir, plan->view.rules.count),
                                 .origin = dir->origin,
                                 .why = "AGENT_DROP_IN",
                                 .binding = true});
    if (!is_blocked(plan->policy, dir->text))
        show_users_entries(plan, agent, dir->text);
    return true;
}

void plan_agent_files(Plan *plan, const Agent *agent)
{
    AUTO_FREE char *own = format(JAIL_RUN_DIR "/agents/%s", agent->name);
    add_files(plan, &agent->values[KEY_AGENT_FILES], own);
    const bool fresh = !policy_bool(plan->policy, KEY_SHARE_AGENT_LOGINS);
    FOR_EACH (dir, &agent->values[KEY_AGENT_DROP_IN])
        if (fresh || (agent_shares(plan->policy, agent, dir->text) && open_drop_in(plan, agent, dir)))
            add_files(plan, &agent->values[KEY_AGENT_DROP_IN_FILES], dir->text);
}
