/* The note that tells an agent where it is. */
#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/system.h"
#include "plan/agents.h"
#include "plan/backend.h"
#include "plan/parts.h"

static char *writable_text(const Plan *plan)
{
    const Policy *policy = plan->policy;
    AUTO_STRINGS Strings places = {0};
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE)
        strings_take(&places, format("the project (%s)", policy->project));
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT)
        strings_take(&places, format("the project (%s), as a draft that the user will review", policy->project));
    if (policy_choice(policy, KEY_HOME_ACCESS) == HOME_WRITE)
        strings_add(&places, "the home directory");
    for (KeyId key = KEY_HOME_WRITABLE; key <= KEY_EXTRA_WRITABLE_PATHS; key++)
        FOR_EACH (entry, policy_list(policy, key))
            strings_add(&places, entry->text);
    strings_add(&places, plan->backend->in_place ? "$TMPDIR, for scratch work" : "/tmp, for scratch work");
    return strings_join(&places, "; ");
}

static char *note_template(Plan *plan)
{
    const Entry *own = policy_entry(plan->policy, KEY_SANDBOX_NOTE);
    if (!own)
        return shipped_text("profiles/note.md");
    plan_note_use(plan, "SANDBOX_NOTE", own, ACCESS_READ);
    char *text = plan_read_file(plan, own->text);
    if (!text)
        die("%s: cannot read the note %s; check the path in SANDBOX_NOTE", origin_text(own->origin), own->text);
    return text;
}

static bool is_link(const char *path)
{
    AUTO_FREE char *target = read_link(AT_FDCWD, path);
    return target != NULL;
}

/* A mount needs a name to stand on. An empty file changes nothing for the agent outside. */
static void show_alone(Plan *plan, const Agent *agent, const char *path, const char *text)
{
    if (agent_shares(plan->policy, agent, path))
        view_make_file(&plan->view, path, "");
    view_file(&plan->view, path, text, "the sandbox note");
}

/* An agent that takes no extra instructions is shown its own file with the note added. The file is not changed. */
static void merge_note(Plan *plan, const Agent *agent, const Entries *files)
{
    FOR_EACH (file, files) {
        AUTO_FREE char *own = agent_shares(plan->policy, agent, file->text) ? plan_read_file(plan, file->text) : NULL;
        if (own && own[strspn(own, " \t\r\n")]) {
            AUTO_FREE char *merged = format("%s\n\n%s", own, plan->note);
            view_file(&plan->view, file->text, merged, "the user's instructions and the sandbox note");
            return;
        }
    }
    const char *usual = files->items[files->count - 1].text;
    if (!is_link(usual)) {
        show_alone(plan, agent, usual, plan->note);
        return;
    }
    /* A jail could have made the link, so it is followed only inside. */
    AUTO_FREE char *text = format("%s\nThe user's own instructions are in %s. Read them first.\n", plan->note, usual);
    show_alone(plan, agent, files->items[0].text, text);
}

void plan_note(Plan *plan)
{
    AUTO_FREE char *template = note_template(plan);
    AUTO_FREE char *writable = writable_text(plan);
    plan->note = replaced(template, "{writable}", writable);
    const size_t first = plan->view.rules.count;
    FOR_EACH (agent, &plan->policy->agents) {
        if (agent->active)
            plan_agent_files(plan, agent);
        if (agent->active && agent->values[KEY_AGENT_NOTE_FILE].count)
            merge_note(plan, agent, &agent->values[KEY_AGENT_NOTE_FILE]);
    }
    view_mark(&plan->view, first, PROMISE_AGENT_STATE);
}
