/* What the `inspect` helper is told. It gets no key, and only variables that hold paths. */
#include <string.h>

#include "agent/profile.h"
#include "agent/providers.h"
#include "base/cpu.h"
#include "base/environment.h"
#include "base/path.h"
#include "policy/subset.h"
#include "survey/steps.h"

static void add_search_paths(Strings *input, const Request *request)
{
    static const char *const names[] = {"CONDA_EXE",       "MAMBA_EXE",   "PATH",     "CONDA_PREFIX", "VIRTUAL_ENV",
                                        "LD_LIBRARY_PATH", "MODULESHOME", "LMOD_CMD", "MODULEPATH"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const char *value = env_get(request_trusted_env(request), names[i]);
        if (value)
            env_set(&input[INPUT_SEARCH_PATHS], names[i], value);
    }
    if (request->env_is_ours && strchr(request->command.items[0], '/'))
        strings_take(&input[INPUT_PROGRAM], path_from(request->dir, request->command.items[0]));
}

static void add_texts(Strings *list, const Entries *entries)
{
    FOR_EACH (entry, entries)
        strings_add_once(list, entry->text);
}

static void add_route_names(Strings *names, const Credential *credential)
{
    add_texts(names, &credential->values[KEY_URL_VARIABLES]);
    add_texts(names, &credential->values[KEY_SOURCE_VARIABLES]);
    FOR_EACH (assignment, &credential->values[KEY_INSIDE_ENV])
        strings_take(names, env_name(assignment->text));
}

static void add_brokered_names(Strings *names, const Survey *survey, const Policy *policy)
{
    FOR_EACH (source, &survey->keys.sources)
        if (source->stand_in)
            add_route_names(names, source->credential);
    FOR_EACH (agent, &policy->agents)
        if (agent->active && request_has_keys(&survey->request) && policy_choice(policy, KEY_KEY_BROKER) != BROKER_OFF)
            add_texts(names, &agent->values[KEY_AGENT_KEYS]);
}

/* A dotfile that is granted by name is shown as it is. Those in SECRET_PATHS have a warning of their own. */
static void add_granted_settings(Strings *paths, const Policy *policy)
{
    for (KeyId key = 0; key < KEY_COUNT; key++)
        FOR_EACH (entry, policy_list(policy, key))
            if ((keys[key].grant == GRANT_READ || keys[key].grant == GRANT_WRITE) && key != KEY_HOME_SEEDED_FILES &&
                keys[key].type == TYPE_PATHS && entry->origin.layer >= LAYER_ADMIN &&
                path_beneath(entry->text, policy->user.home) && *path_relative(entry->text, policy->user.home) == '.' &&
                !entries_have(policy_list(policy, KEY_SECRET_PATHS), entry->text))
                strings_add(paths, entry->text);
}

static void add_word_in_file(Strings *list, const Policy *policy, const char *entry)
{
    AUTO_FREE char *word = env_name(entry);
    AUTO_FREE char *path = policy_expand(policy, entry + strlen(word) + 1);
    if (path)
        strings_take(list, format("%s=%s", word, path));
}

static void add_agent_files(Strings *input, const Policy *policy, const Agent *agent)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_AUTORUN]) {
        Guarded file;
        const bool is_settings =
            guarded_parse(entry->text, &file) && (file.kind == GUARDED_JSON || file.kind == GUARDED_TOML);
        AUTO_FREE char *path =
            is_settings && policy_bool(policy, KEY_SHARE_AGENT_LOGINS) ? policy_expand(policy, file.path) : NULL;
        if (path)
            strings_take(&input[file.kind == GUARDED_JSON ? INPUT_JSON_FILES : INPUT_TOML_FILES],
                         path_from(policy->project, path));
    }
    FOR_EACH (entry, &agent->values[KEY_AGENT_OWN_ENDPOINT])
        add_word_in_file(&input[INPUT_ENDPOINTS], policy, entry->text);
    FOR_EACH (entry, &agent->values[KEY_AGENT_PROVIDERS])
        if (provider_setting(entry))
            add_word_in_file(&input[INPUT_ENDPOINTS], policy, provider_setting(entry));
}

static bool may_intercept(const Survey *survey, const Policy *policy)
{
    FOR_EACH (source, &survey->keys.sources)
        if (source->hosts.count)
            return true;
    return policy_list(policy, KEY_NETWORK_READ_ONLY)->count;
}

static void gather(Strings *input, const Survey *survey, const Policy *policy, const AutorunFiles *patterns)
{
    input[INPUT_TAINTED] = survey->paths.tainted;
    input[INPUT_TAINTED_FOR_NOW] = survey->paths.tainted_for_now;
    input[INPUT_WAS_WRITABLE] = survey->pointers.was_writable;
    input[INPUT_SUBMODULES] = survey->memory.repositories;
    add_pointer_inputs(input, survey, policy);
    add_search_paths(input, &survey->request);
    add_brokered_names(&input[INPUT_BROKERED_NAMES], survey, policy);
    if (may_intercept(survey, policy))
        strings_add(&input[INPUT_INTERCEPTS], "yes");
    add_granted_settings(&input[INPUT_GRANTED_SETTINGS], policy);
    FOR_EACH (pattern, patterns)
        if (pattern->file.kind == GUARDED_FILE)
            strings_add(&input[INPUT_GUARDED_FILES], pattern->file.path);
    FOR_EACH (agent, &policy->agents)
        if (agent->active)
            add_agent_files(input, policy, agent);
    const Agent *agent = agent_of_command(policy);
    if (agent && agent->values[KEY_AGENT_SANDBOX].count) {
        input[INPUT_COMMAND] = survey->request.command;
        input[INPUT_SANDBOX_FILES] = inner_sandbox_files(policy, agent);
    }
}

Helper inspection_start(const Survey *survey, const Policy *policy, const AutorunFiles *patterns)
{
    static const KeyId wanted[] = {VARIABLE_RULE_KEYS,
                                   KEY_ALLOWED_PROJECT_PARENTS,
                                   KEY_PROJECT_ACCESS,
                                   KEY_PROJECT_SECRETS,
                                   KEY_HOME_SEEDED_FILES,
                                   KEY_READONLY_MOUNTS,
                                   KEY_FOLLOW_TOOLCHAINS,
                                   KEY_SANDBOX_QUIET,
                                   KEY_AGENT_COMMANDS,
                                   KEY_AGENT_SANDBOX,
                                   KEY_LOCKED,
                                   KEY_HOME_READONLY,
                                   KEY_TOOL_PROFILES};
    Strings input[INPUT_COUNT] = {0};
    gather(input, survey, policy, patterns);
    AUTO_BUF Buf request = {0};
    put_u32(&request, INSPECT_FOR_LAUNCH);
    policy_put_subset(&request, policy, wanted, COUNT(wanted));
    put_u32(&request, !survey->memory.known);
    for (InspectInput list = 0; list < INPUT_COUNT; list++)
        put_strings(&request, &input[list]);
    put_scan_request(&request, &survey->secrets.request);
    Helper helper = survey->request.inspect;
    const CpuHint beside_us = helper.pid ? cpu_hint_begin(helper.pid) : (CpuHint){0};
    helper_ask(&helper, "inspect", &request);
    cpu_hint_end(&beside_us);
    return helper;
}
