/* Which of an agent's files the jail sees. */
#include <string.h>

#include "base/path.h"
#include "formats/settings.h"
#include "plan/agents.h"
#include "plan/parts.h"

static bool in_state(const Agent *agent, const char *path)
{
    FOR_EACH (dir, &agent->values[KEY_AGENT_STATE])
        if (path_beneath(path, dir->text))
            return true;
    return false;
}

bool agent_shares(const Policy *policy, const Agent *agent, const char *path)
{
    return policy_bool(policy, KEY_SHARE_AGENT_LOGINS) && in_state(agent, path);
}

static bool holds_active_state(const Policy *policy, const char *path)
{
    FOR_EACH (agent, &policy->agents)
        for (KeyId key = KEY_AGENT_STATE; agent->active && key <= KEY_AGENT_STATE_FILES; key++)
            FOR_EACH (entry, &agent->values[key])
                if (path_within(entry->text, path))
                    return true;
    return false;
}

static void hide(Plan *plan, const Entry *entry, const char *why)
{
    view_add(&plan->view, (Rule){.kind = RULE_SECRET, .path = entry->text, .origin = entry->origin, .why = why});
}

static void hide_unused(Plan *plan, const Entries *entries)
{
    FOR_EACH (entry, entries)
        if (!holds_active_state(plan->policy, entry->text))
            hide(plan, entry, "an inactive agent's state");
}

/* The agent starts as if newly installed, and leaves nothing. */
static void replace_state(Plan *plan, const Agent *agent)
{
    FOR_EACH (dir, &agent->values[KEY_AGENT_STATE]) {
        if (policy_choice(plan->policy, KEY_HOME_ACCESS) <= HOME_READ)
            view_make_dir(&plan->view, dir->text);
        view_add(&plan->view, (Rule){.kind = RULE_SCRATCH,
                                     .path = dir->text,
                                     .origin = dir->origin,
                                     .why = "SHARE_AGENT_LOGINS",
                                     .binding = true});
    }
    FOR_EACH (file, &agent->values[KEY_AGENT_STATE_FILES])
        if (!in_state(agent, file->text))
            hide(plan, file, "SHARE_AGENT_LOGINS");
}

/* An agent may ignore such a file in silence. */
static void report_damage(Plan *plan, const Entry *entry)
{
    const char *name = strchr(entry->text, ':');
    const bool is_json = starts_with(entry->text, "json=");
    AUTO_FREE char *expanded =
        name && (is_json || starts_with(entry->text, "toml=")) ? policy_expand(plan->policy, name + 1) : NULL;
    if (!expanded)
        return;
    AUTO_FREE char *path = path_from(plan->policy->project, expanded);
    AUTO_FREE char *text = plan_read_file(plan, path);
    AUTO_SETTINGS Settings settings = {0};
    if (text && *text && !settings_parse(is_json ? SYNTAX_JSON : SYNTAX_TOML, text, &(Strings){0}, &settings))
        plan_warn(plan, "%s is damaged, and is left as it is; fix its %s", path, is_json ? "JSON" : "TOML");
}

static void share_state(Plan *plan, const Agent *agent)
{
    const Entries *values = agent->values;
    FOR_EACH (dir, &values[KEY_AGENT_STATE])
        view_make_dir(&plan->view, dir->text);
    FOR_EACH (file, &values[KEY_AGENT_JSON_FILES])
        if (entries_have(&values[KEY_AGENT_STATE_FILES], file->text))
            view_make_file(&plan->view, file->text, "{}\n");
    plan_add_entries(plan, &values[KEY_AGENT_STATE], KEY_AGENT_STATE, RULE_WRITE);
    plan_add_entries(plan, &values[KEY_AGENT_STATE_FILES], KEY_AGENT_STATE_FILES, RULE_WRITE);
    const size_t first_inner = plan->view.rules.count;
    FOR_EACH (dir, &values[KEY_AGENT_PRIVATE]) {
        if (!in_state(agent, dir->text))
            continue;
        view_make_dir(&plan->view, dir->text);
        plan_add_entries(plan, &(Entries){dir, 1}, KEY_AGENT_PRIVATE, RULE_SCRATCH);
    }
    FOR_EACH (entry, &values[KEY_AGENT_PER_PROJECT])
        if (in_state(agent, entry->text))
            plan_per_project(plan, agent, entry);
    view_mark(&plan->view, first_inner, PROMISE_AGENT_STATE);
    FOR_EACH (entry, &values[KEY_AGENT_AUTORUN])
        report_damage(plan, entry);
}

/* With no state at all, the admin has locked it away, and has been heard from. Shipped entries outside it are unused.
 */
static void check_within_state(const Agent *agent)
{
    static const KeyId inner[] = {KEY_AGENT_PRIVATE, KEY_AGENT_PER_PROJECT, KEY_AGENT_DROP_IN, KEY_AGENT_NOTE_FILE};
    for (size_t i = 0; i < COUNT(inner) && agent->values[KEY_AGENT_STATE].count; i++)
        FOR_EACH (entry, &agent->values[inner[i]])
            if (entry->origin.layer == LAYER_USER && !in_state(agent, entry->text))
                die("%s: %s must lie in a directory of AGENT_STATE, and %s does not", origin_text(entry->origin),
                    keys[inner[i]].name, entry->text);
}

void plan_agent_state(Plan *plan, const Agent *agent)
{
    hide_unused(plan, &agent->values[KEY_AGENT_HIDDEN]);
    if (!agent->active) {
        hide_unused(plan, &agent->values[KEY_AGENT_STATE]);
        hide_unused(plan, &agent->values[KEY_AGENT_STATE_FILES]);
        return;
    }
    check_within_state(agent);
    plan_add_entries(plan, &agent->values[KEY_AGENT_READONLY], KEY_AGENT_READONLY, RULE_READ);
    if (policy_bool(plan->policy, KEY_SHARE_AGENT_LOGINS))
        share_state(plan, agent);
    else
        replace_state(plan, agent);
}
