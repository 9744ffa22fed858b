/* Which of an agent's files the jail sees. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/path.h"
#include "plan/parts.h"

#define PROJECT_DATA "an agent's data for this project"

static bool holds_active_state(const Policy *policy, const char *path)
{
    bool holds = false;
    FOR_EACH (agent, &policy->agents) {
        const Entries state = agent->active ? agent_state_paths(agent) : (Entries){0};
        FOR_EACH (entry, &state)
            holds |= path_within(entry->text, path);
        free(state.items);
    }
    return holds;
}

static void hide(Rules *rules, const Entry *entry, const char *why)
{
    add_rule(rules, (Rule){.kind = RULE_SECRET, .path = entry->text, .origin = entry->origin, .why = why});
}

static void hide_unused(const Policy *policy, const Entries *entries, Rules *rules)
{
    FOR_EACH (entry, entries)
        if (!holds_active_state(policy, entry->text))
            hide(rules, entry, "an inactive agent's state");
}

/* The agent starts as if newly installed, and leaves nothing. */
static void replace_state(const Survey *survey, const Agent *agent, Rules *rules)
{
    FOR_EACH (dir, &agent->values[KEY_AGENT_STATE]) {
        /* In the real home, the scratch directory needs a mount point. */
        if (!survey->places.home_dir)
            want_dir(rules, dir->text);
        add_rule(rules, (Rule){.kind = RULE_SCRATCH,
                               .path = dir->text,
                               .origin = dir->origin,
                               .why = "SHARE_AGENT_LOGINS",
                               .binding = true});
    }
    FOR_EACH (file, &agent->values[KEY_AGENT_STATE_FILES])
        if (!agent_state_holds(agent, file->text))
            hide(rules, file, "SHARE_AGENT_LOGINS");
}

/*
 * The project gets a lasting directory of its own in place of the one with every project's transcripts, and in it the
 * host's entries for this project. A marker file names the project that owns an entry. It is read-only, so that a jail
 * cannot change the owner.
 */
static void add_project_data(const Policy *policy, const Survey *survey, const ProjectData *data, Rules *rules)
{
    const char *dir = data->dir.text;
    want_dir(rules, dir);
    add_rule(rules, (Rule){.kind = RULE_OWN,
                           .path = dir,
                           .source = format("%s/agents/%s/%s-%08" PRIx32, survey->places.project_state,
                                            data->agent->name, path_name(dir), (uint32_t)hash_text(HASH_START, dir)),
                           .writable = true,
                           .origin = data->dir.origin,
                           .why = "AGENT_PER_PROJECT"});
    FOR_EACH (shared, &data->shared) {
        want_dir(rules, *shared);
        add_path(rules, RULE_WRITE, *shared, PROJECT_DATA);
    }
    FOR_EACH (path, &data->existing)
        show_replaced_entry(policy, survey, *path, data->existing_are_reported ? RULE_WRITE : RULE_READ,
                            "AGENT_PER_PROJECT", rules);
    FOR_EACH (marker, &data->markers) {
        want_file(rules, marker->path, marker->content);
        add_path(rules, RULE_PROTECT, marker->path, PROJECT_DATA);
    }
}

static void share_state(const Policy *policy, const Survey *survey, const Agent *agent, Rules *rules)
{
    const Entries *values = agent->values;
    FOR_EACH (dir, &values[KEY_AGENT_STATE])
        want_dir(rules, dir->text);
    FOR_EACH (file, &values[KEY_AGENT_JSON_FILES])
        if (entries_have(&values[KEY_AGENT_STATE_FILES], file->text))
            want_file(rules, file->text, "{}\n");
    add_entries(survey, rules, &values[KEY_AGENT_STATE], KEY_AGENT_STATE, RULE_WRITE);
    add_entries(survey, rules, &values[KEY_AGENT_STATE_FILES], KEY_AGENT_STATE_FILES, RULE_WRITE);
    const size_t first_inner = rules->list.count;
    FOR_EACH (dir, &values[KEY_AGENT_PRIVATE]) {
        if (!agent_state_holds(agent, dir->text))
            continue;
        want_dir(rules, dir->text);
        add_entries(survey, rules, &(Entries){dir, 1}, KEY_AGENT_PRIVATE, RULE_SCRATCH);
    }
    FOR_EACH (data, &survey->agents.project_data)
        if (data->agent == agent && survey->backend->can_remap)
            add_project_data(policy, survey, data, rules);
    mark_promise(rules, first_inner, PROMISE_AGENT_STATE);
}

/* If AGENT_STATE is empty, an admin's lock has removed it, and the user has had a warning about that. */
static void check_within_state(const Agent *agent)
{
    static const KeyId inner[] = {KEY_AGENT_PRIVATE, KEY_AGENT_PER_PROJECT, KEY_AGENT_DROP_IN, KEY_AGENT_NOTE_FILE};
    for (size_t i = 0; i < COUNT(inner) && agent->values[KEY_AGENT_STATE].count; i++)
        FOR_EACH (entry, &agent->values[inner[i]])
            if (entry->origin.layer == LAYER_USER && !agent_state_holds(agent, entry->text))
                die("%s: %s must lie in a directory of AGENT_STATE, and %s does not", origin_text(entry->origin),
                    keys[inner[i]].name, entry->text);
}

void add_agent_state(const Policy *policy, const Survey *survey, Rules *rules)
{
    FOR_EACH (agent, &policy->agents) {
        hide_unused(policy, &agent->values[KEY_AGENT_HIDDEN], rules);
        if (!agent->active) {
            hide_unused(policy, &agent->values[KEY_AGENT_STATE], rules);
            hide_unused(policy, &agent->values[KEY_AGENT_STATE_FILES], rules);
            continue;
        }
        check_within_state(agent);
        add_entries(survey, rules, &agent->values[KEY_AGENT_READONLY], KEY_AGENT_READONLY, RULE_READ);
        if (policy_bool(policy, KEY_SHARE_AGENT_LOGINS))
            share_state(policy, survey, agent, rules);
        else
            replace_state(survey, agent, rules);
    }
}
