/* Merges the layers in order. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "policy/internal.h"

static void merge_profile(Policy *policy, const Sources *sources, const char *name)
{
    Config preset = {0};
    if (!sources_read_preset(name, &preset) && !strings_have(&sources->admin.profiles, name) &&
        !strings_have(&sources->user.profiles, name)) {
        Strings known = shipped_names("profiles/presets");
        strings_add_all(&known, sources->admin.profiles.items);
        strings_add_all(&known, sources->user.profiles.items);
        die("there is no profile '%s'; add a [profile %s] section, or choose from: %s", name, name,
            strings_join(&known, ", "));
    }
    merge_section(policy, policy->values, &preset, SECTION_NONE, NULL);
    merge_section(policy, policy->values, &sources->admin, SECTION_PROFILE, name);
    merge_section(policy, policy->values, &sources->user, SECTION_PROFILE, name);
}

/* Stands for the routes that a Restriction may add, so that a later "CREDENTIALS =" declines those too. */
static const char later_routes[] = "";

static bool take_out(Entries *list, const char *text)
{
    const size_t count = list->count;
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        if (list->items[i].text != text)
            list->items[list->count++] = list->items[i];
    return list->count < count;
}

static void merge_layers(Policy *policy, const Sources *sources, const PolicyInput *input)
{
    Entries *values = policy->values;
    memset(values, 0, sizeof policy->values);
    merge_section(policy, values, &sources->shipped, SECTION_NONE, NULL);
    for (size_t i = 0; i < policy->agents.count; i++) {
        if (policy->agents.items[i].active) {
            merge_by_identity(policy, values, &sources->agents.items[i].config);
            merge_section(policy, values, &sources->agents.items[i].config, SECTION_PROJECT, NULL);
        }
    }
    merge_by_identity(policy, values, &sources->admin);
    PUSH(&values[KEY_CREDENTIALS], (Entry){later_routes, BUILT_IN});
    merge_by_identity(policy, values, &sources->user);
    merge_section(policy, values, &sources->admin, SECTION_PROJECT, NULL);
    merge_section(policy, values, &sources->user, SECTION_PROJECT, NULL);
    FOR_EACH (profile, &input->profiles)
        merge_profile(policy, sources, *profile);
    merge_section(policy, values, &sources->environment, SECTION_NONE, NULL);
    merge_section(policy, values, &input->settings, SECTION_NONE, NULL);
    policy->takes_routes = take_out(&values[KEY_CREDENTIALS], later_routes);
}

static void list_agents(Policy *policy, const Sources *sources)
{
    FOR_EACH (source, &sources->agents) {
        Agent agent = {.name = source->name, .file = source->file};
        FOR_EACH (assignment, &source->config.assignments)
            if (keys[assignment->key].flags & IN_AGENT)
                merge_assignment(policy, agent.values, assignment);
        if (!agent.values[KEY_AGENT_COMMANDS].count)
            PUSH(&agent.values[KEY_AGENT_COMMANDS], (Entry){agent.name, {LAYER_AGENT, agent.file, 0}});
        PUSH(&policy->agents, agent);
    }
}

static Credential *credential_named(Policy *policy, const char *name)
{
    FOR_EACH (credential, &policy->credentials)
        if (equal(credential->name, name))
            return credential;
    PUSH(&policy->credentials, (Credential){.name = name});
    return &policy->credentials.items[policy->credentials.count - 1];
}

static bool admin_sets(const Sources *sources, const Assignment *users)
{
    FOR_EACH (line, &sources->admin.assignments)
        if (line->key == users->key && equal(line->section_name, users->section_name))
            return true;
    return false;
}

/*
 * The user cannot override a key that the admin's section sets, so a site's upstream, methods and paths are enforced.
 */
static void list_credentials(Policy *policy, const Sources *sources)
{
    const Config *const configs[] = {&sources->shipped, &sources->user, &sources->admin};
    policy->credentials.count = 0;
    for (size_t i = 0; i < COUNT(configs); i++)
        FOR_EACH (assignment, &configs[i]->assignments)
            if (assignment->section == SECTION_CREDENTIAL &&
                !(configs[i] == &sources->user && admin_sets(sources, assignment)))
                merge_assignment(policy, credential_named(policy, assignment->section_name)->values, assignment);
}

static bool activate(Policy *policy, const char *name)
{
    FOR_EACH (agent, &policy->agents)
        if (equal(agent->name, name))
            return agent->active = true;
    return false;
}

static void activate_enabled(Policy *policy)
{
    FOR_EACH (entry, policy_list(policy, KEY_ENABLED_AGENTS)) {
        if (activate(policy, entry->text))
            continue;
        Strings known = {0};
        FOR_EACH (agent, &policy->agents)
            strings_add(&known, agent->name);
        die("%s: there is no agent '%s'; add agents/%s.ini, or choose from: %s", origin_text(entry->origin),
            entry->text, entry->text, strings_join(&known, ", "));
    }
}

/*
 * A launcher such as env or tmux is skipped, with its own arguments. `npm install claude` and `tmux new -s claude` must
 * not be given that agent's keys.
 */
size_t policy_command_word(const Policy *policy, const Strings *command)
{
    if (!command->count || policy_agent_for(policy, command->items[0]) ||
        !entries_have(policy_list(policy, KEY_AGENT_LAUNCHERS), path_name(command->items[0])))
        return 0;
    const bool is_tmux = equal(path_name(command->items[0]), "tmux");
    for (size_t i = 1; i < command->count; i++) {
        const char *word = command->items[i];
        const bool takes_value =
            *word == '-' && word[1] != '-' && strchr(is_tmux ? "cefFLnsStxy" : "nuCkS", word[strlen(word) - 1]);
        const bool own_word = *word == '-' || (is_tmux ? equal(word, "new") || equal(word, "new-session")
                                                       : strchr(word, '=') || (*word >= '0' && *word <= '9'));
        if (takes_value)
            i++;
        else if (!own_word)
            return i;
    }
    return 0;
}

static void activate_command(Policy *policy, const PolicyInput *input)
{
    AUTO_STRINGS Strings command = {0};
    strings_add_all(&command, input->command.items);
    if (!command.count)
        FOR_EACH (word, policy_list(policy, KEY_COMMAND))
            strings_add(&command, word->text);
    if (!command.count)
        return;
    const size_t at = policy_command_word(policy, &command);
    AUTO_STRINGS Strings parts = split(command.items[at], at ? " " : "");
    const Agent *agent = parts.count ? policy_agent_for(policy, parts.items[0]) : NULL;
    FOR_EACH (known, &policy->agents)
        if (known == agent)
            known->active = known->is_command = true;
}

static void merge_and_clamp(Policy *policy, const Sources *sources, const PolicyInput *input, bool with_tools)
{
    merge_layers(policy, sources, input);
    list_credentials(policy, sources);
    expand_groups(policy, policy->values, sources);
    if (with_tools)
        merge_tools(policy, policy->values, sources, LAYER_USER);
    const Entries tool_settings = policy->values[KEY_TOOL_SETTINGS];
    strings_free(&policy->notes);
    policy->overruled.count = 0;
    clamp(policy, sources, false);
    select_tools(policy, &tool_settings);
}

/* A variable that a person has named as a key is one, whatever it is called and whether or not its route is on. */
static void block_key_variables(Policy *policy)
{
    if (policy_choice(policy, KEY_KEY_BROKER) == BROKER_OFF)
        return;
    FOR_EACH (credential, &policy->credentials)
        FOR_EACH (name, &credential->values[KEY_SOURCE_VARIABLES])
            if (name->origin.layer != LAYER_SHIPPED)
                PUSH(&policy->values[KEY_BLOCKED_ENV_PATTERNS],
                     (Entry){name->text, {LAYER_SHIPPED, name->origin.file, name->origin.line}});
}

static void mark_named_data(Policy *policy, const char *path)
{
    AUTO_FREE char *whole = absolute_path(path);
    AUTO_FREE char *real = resolve_start(whole);
    if (!mark_data_at(policy, real, "--data names it"))
        die("--data %s: no [data] section covers that path; `agent-sandbox-ctl config show` lists them", path);
}

/* Other ways to see data are known only once the view is planned. */
static void restrict_at_once(Policy *policy, const Sources *sources, const PolicyInput *input)
{
    policy->restrictions = read_restrictions(policy, sources, &sources->admin);
    const Restrictions users = read_restrictions(policy, sources, &sources->user);
    FOR_EACH (restriction, &users)
        PUSH(&policy->restrictions, *restriction);
    mark_data_at(policy, policy->project, "the project is in it");
    FOR_EACH (path, &input->data)
        mark_named_data(policy, *path);
    if (input->as_partition)
        mark_partitions(policy, WORDS(input->as_partition));
    AUTO_STRINGS Strings binding = binding_titles(policy);
    if (binding.count)
        tighten(policy, sources);
}

const Policy *policy_load(const PolicyInput *input)
{
    Policy *policy = xmalloc(sizeof *policy);
    Sources sources = {0};
    policy->user = input->as_user ? user_named(input->as_user) : *current_user();
    policy->host = input->as_host ? input->as_host : host_name();
    sources_read_site(&sources);
    sources_read_user(&sources, input);
    policy->config_paths = sources.paths;
    strings_add_all(&policy->profiles, input->profiles.items);
    policy->project = project_find(input->project_dir);
    list_agents(policy, &sources);

    /*
     * The policy decides which agents are active, but their profiles are an early layer of it. So it is merged twice.
     */
    merge_and_clamp(policy, &sources, input, false);
    activate_enabled(policy);
    activate_command(policy, input);
    merge_and_clamp(policy, &sources, input, true);
    policy_set_latest(policy);
    restrict_at_once(policy, &sources, input);
    list_sections(policy, &sources);
    note_unmatched_sections(policy, &sources.admin, input->any_project);
    note_unmatched_sections(policy, &sources.user, input->any_project);
    if (input->project_dir)
        strings_add(&policy->followed, input->project_dir);
    note_followed_headers(policy, &sources.admin);
    note_followed_headers(policy, &sources.user);
    refuse_mistakes(policy, &sources, &input->settings);
    block_key_variables(policy);
    if (!input->as_user)
        note_earlier_tools(policy, input);
    /* Only verbs such as doctor and config check search for misnamed admin files, to keep launches fast. */
    if (input->any_project) {
        note_unread_admin_files(policy);
        note_unknown_names(policy);
    } else {
        project_check(policy);
    }
    return policy;
}
