/* The note that tells an agent where it is. */
#include "plan/parts.h"
#include "state/places.h"

static char *writable_text(const Policy *policy, const Survey *survey)
{
    static const KeyId lists[] = {KEY_HOME_WRITABLE, KEY_EXTRA_WRITABLE_PATHS};
    AUTO_STRINGS Strings places = {0};
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE)
        strings_take(&places, format("the project (%s)", policy->project));
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT)
        strings_take(&places, format("the project (%s), as a draft that the user will review", policy->project));
    if (policy_choice(policy, KEY_HOME_ACCESS) == HOME_WRITE)
        strings_add(&places, "the home directory");
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH (entry, policy_list(policy, lists[i]))
            strings_add(&places, entry->text);
    strings_add(&places, survey->places.tmp_dir ? "$TMPDIR, for scratch work" : "/tmp, for scratch work");
    return strings_join(&places, "; ");
}

char *note_text(const Policy *policy, const Survey *survey)
{
    AUTO_FREE char *template = with_run_dir(survey->agents.note_template, survey->inside.run_dir);
    AUTO_FREE char *writable = writable_text(policy, survey);
    AUTO_FREE char *hidden = hidden_files_text(policy, survey);
    AUTO_FREE char *text = replaced(template, "{writable}", writable);
    return replaced(text, "{hidden}", hidden);
}

/* The copy needs a mount point on the host. An empty file there changes nothing for the agent outside. */
static void show_alone(const Policy *policy, const Agent *agent, const char *path, const char *text, Rules *rules)
{
    if (agent_shares(policy, agent, path))
        want_file(rules, path, "");
    add_file(rules, path, text, "the sandbox note");
}

static const NewFile *own_instructions(const Survey *survey, const Entries *files)
{
    FOR_EACH (own, &survey->agents.instructions)
        if (entries_have(files, own->path))
            return own;
    return NULL;
}

/* An agent that takes no extra instructions is shown its own file with the note added. The file is not changed. */
void add_instructions(const Policy *policy, const Survey *survey, const Agent *agent, const char *note, Rules *rules)
{
    const Entries *files = &agent->values[KEY_AGENT_NOTE_FILE];
    if (!files->count)
        return;
    const NewFile *own = own_instructions(survey, files);
    const char *usual = files->items[files->count - 1].text;
    if (own) {
        AUTO_FREE char *merged = format("%s\n\n%s", own->content, note);
        add_file(rules, own->path, merged, "the user's instructions and the sandbox note");
    } else if (path_own_type(rules->paths, usual) == S_IFLNK) {
        /* A jail could have made the link, so it is followed only inside. */
        AUTO_FREE char *text = format("%s\nThe user's own instructions are in %s. Read them first.\n", note, usual);
        show_alone(policy, agent, files->items[0].text, text, rules);
    } else {
        show_alone(policy, agent, usual, note, rules);
    }
}
