/* The note that tells an agent where it is. */
#include "base/path.h"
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

char *note_text(const Policy *policy, const Survey *survey, Signing signing)
{
    AUTO_FREE char *template = with_run_dir(survey->agents.note_template, survey->inside.run_dir);
    AUTO_FREE char *writable = writable_text(policy, survey);
    AUTO_FREE char *files = hidden_files_text(policy, survey);
    AUTO_FREE char *hidden = format("%s%s", files, signing_note(signing));
    AUTO_FREE char *text = replaced(template, "{writable}", writable);
    return replaced(text, "{hidden}", hidden);
}

static const NewFile *own_instructions(const Survey *survey, const Entries *files)
{
    FOR_EACH (own, &survey->agents.instructions)
        if (entries_have(files, own->path))
            return own;
    return NULL;
}

/* A cover would hide text that we could not read, and in a project git would commit it. */
static bool may_cover(const Survey *survey, const Agent *agent, const NewFile *file, Notices *notices)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, file->path);
    const bool is_work = path_own_type(&survey->paths, file->path) == S_IFLNK && path_within(real, survey->secrets.top);
    if (!file->content || is_work)
        notice(notices, "%s gets no note about the jail, as %s %s; put a copy in its place", agent->name, file->path,
               is_work ? "is a link into the project" : "is unreadable, or a link that a jail could have made");
    return file->content && !is_work;
}

/* An agent that takes no extra instructions is shown its own file with the note added. The file is not changed. */
void add_instructions(const Policy *policy, const Survey *survey, const Agent *agent, const char *note, Rules *rules,
                      Notices *notices)
{
    const Entries *files = &agent->values[KEY_AGENT_NOTE_FILE];
    if (!files->count)
        return;
    const char *usual = files->items[files->count - 1].text;
    const bool is_linked = path_own_type(rules->paths, usual) == S_IFLNK;
    if (!agent_shares(policy, agent, usual)) {
        add_file(rules, is_linked ? files->items[0].text : usual, note, "the sandbox note");
        return;
    }
    const NewFile *found = own_instructions(survey, files), *own = found ? found : &(NewFile){usual, ""};
    if (!survey->backend->can_remap || !may_cover(survey, agent, own, notices))
        return;
    /* The copy needs a mount point on the host. An empty file there changes nothing for the agent outside. */
    want_file(rules, own->path, "");
    AUTO_FREE char *added = format("%s%s", found ? "\n\n" : "", note);
    cover_if_shown(rules, own->path, own->content, added,
                   found ? "the user's instructions and the sandbox note" : "the sandbox note");
}
