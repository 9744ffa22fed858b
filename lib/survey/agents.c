/* The agents' state and instructions, and the texts that we give them. */
#include <string.h>

#include "agent/profile.h"
#include "base/path.h"
#include "base/system.h"
#include "survey/steps.h"

static void look_up_in(const Survey *survey, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    view_look_up(&survey->paths, path);
}

static void look_up_drop_in(const Survey *survey, const Agent *agent, const char *dir)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, dir);
    if (!planted_link(&survey->paths, &found))
        FOR_EACH (name, &path_ask(&survey->paths, PATH_NAMES, dir)->found)
            look_up_in(survey, dir, *name);
    FOR_EACH (line, &agent->values[KEY_AGENT_DROP_IN_FILES]) {
        AUTO_FREE char *name = agent_file_name(line);
        look_up_in(survey, dir, name);
    }
}

static void read_instructions(Survey *survey, const Policy *policy, const Agent *agent)
{
    FOR_EACH (file, &agent->values[KEY_AGENT_NOTE_FILE]) {
        if (!agent_shares(policy, agent, file->text) || !path_own_type(&survey->paths, file->text))
            continue;
        AUTO_FREE char *text = read_unplanted(&survey->paths, file->text);
        if (!text || text[strspn(text, " \t\r\n")])
            PUSH(&survey->agents.instructions, (NewFile){file->text, take_pointer(&text)});
    }
}

static void survey_active(Survey *survey, const Policy *policy, const Agent *agent)
{
    static const KeyId shown[] = {KEY_AGENT_STATE, KEY_AGENT_STATE_FILES, KEY_AGENT_READONLY};
    static const KeyId literal[] = {KEY_AGENT_PRIVATE, KEY_AGENT_LOGIN_FILES, KEY_AGENT_DROP_IN, KEY_AGENT_NOTE_FILE};
    for (size_t i = 0; i < COUNT(shown); i++)
        look_up_entries(survey, &agent->values[shown[i]], false);
    look_up_entries(survey, &agent->values[KEY_AGENT_PRIVATE], true);
    for (size_t i = 0; i < COUNT(literal); i++)
        FOR_EACH (entry, &agent->values[literal[i]])
            view_look_up(&survey->paths, entry->text);
    FOR_EACH (dir, &agent->values[KEY_AGENT_DROP_IN])
        look_up_drop_in(survey, agent, dir->text);
    FOR_EACH (entry, &agent->values[KEY_AGENT_PER_PROJECT])
        if (agent_shares(policy, agent, entry->text))
            survey_project_data(survey, policy, agent, entry);
    read_instructions(survey, policy, agent);
    survey_kept_login(survey, policy, agent);
}

static char *note_template(const Survey *survey, const Policy *policy)
{
    const Entry *own = policy_entry(policy, KEY_SANDBOX_NOTE);
    char *text = own ? read_unplanted(&survey->paths, own->text) : shipped_text("profiles/note.md");
    if (own && !text)
        die("%s: cannot read the note %s; check the path in SANDBOX_NOTE", origin_text(own->origin), own->text);
    return text;
}

void survey_agents(Survey *survey, const Policy *policy)
{
    static const KeyId may_be_hidden[] = {KEY_AGENT_STATE, KEY_AGENT_STATE_FILES, KEY_AGENT_HIDDEN};
    FOR_EACH (agent, &policy->agents) {
        for (size_t i = 0; i < COUNT(may_be_hidden); i++)
            FOR_EACH (entry, &agent->values[may_be_hidden[i]])
                view_look_up_block(&survey->paths, entry->text);
        if (agent->active)
            survey_active(survey, policy, agent);
    }
    survey->agents.note_template = note_template(survey, policy);
    survey->agents.tmux_conf = shipped_text("profiles/tmux.conf");
}
