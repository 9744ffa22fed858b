/* Looks up the paths that the Policy lists, and expands its patterns. */
#include <stdlib.h>
#include <string.h>

#include "agent/profile.h"
#include "base/path.h"
#include "survey/steps.h"

static const KeyId grant_keys[] = {KEY_READONLY_MOUNTS, KEY_HOME_READONLY, KEY_HOME_WRITABLE, KEY_EXTRA_WRITABLE_PATHS};

static void look_up_entry(const Survey *survey, const Entry *entry, bool is_block)
{
    AUTO_STRINGS Strings paths = path_matches(&survey->paths, entry->text, is_block);
    FOR_EACH (path, &paths)
        (is_block ? view_look_up_block : view_look_up)(&survey->paths, *path);
}

void look_up_entries(const Survey *survey, const Entries *entries, bool is_block)
{
    FOR_EACH (entry, entries)
        look_up_entry(survey, entry, is_block);
}

void add_block(const Survey *survey, Strings *list, const char *path)
{
    strings_add(list, path);
    view_look_up_block(&survey->paths, path);
}

static bool is_in_tmp(const Survey *survey, const char *path)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, path);
    return path_within(real, "/tmp");
}

static bool shows_host_tmp(const Survey *survey, const Policy *policy)
{
    bool shows =
        !policy_bool(policy, KEY_PRIVATE_TMP) || (!survey->places.home_dir && is_in_tmp(survey, policy->user.home));
    for (size_t i = 0; i < COUNT(grant_keys); i++)
        FOR_EACH (entry, policy_list(policy, grant_keys[i]))
            shows |= entry->origin.layer >= LAYER_ADMIN && is_in_tmp(survey, entry->text);
    return shows;
}

/* A login node's /tmp is too large to list for nothing. */
bool survey_skips(const Survey *survey, KeyId key, const Entry *entry)
{
    return key == KEY_SECRET_PATHS && starts_with(entry->text, "/tmp/") && path_has_glob(entry->text) &&
           !entry_is_admin(entry) && !survey->system.shows_host_tmp;
}

static void add_account_secrets(Survey *survey, const User *user, const Entries *entries)
{
    FOR_EACH (entry, entries)
        if (path_beneath(entry->text, user->home))
            PUSH(&survey->system.account_secrets,
                 (Entry){path_join(user->account_home, path_relative(entry->text, user->home)), entry->origin});
}

/* HOME can be set to anything, and the account's own secrets must stay hidden when it is. */
static void find_account_secrets(Survey *survey, const Policy *policy)
{
    add_account_secrets(survey, &policy->user, policy_list(policy, KEY_SECRET_PATHS));
    FOR_EACH (agent, &policy->agents) {
        const Entries state = agent->active ? (Entries){0} : agent_state_paths(agent);
        add_account_secrets(survey, &policy->user, &state);
        free(state.items);
    }
}

static void look_up_blocks(const Survey *survey, const Policy *policy)
{
    static const KeyId block_keys[] = {KEY_EXTRA_BLOCKED_PATHS, KEY_BLOCKED_FILES, KEY_SECRET_PATHS,
                                       KEY_DENIED_WRITABLE_PATHS};
    for (size_t i = 0; i < COUNT(block_keys); i++)
        FOR_EACH (entry, policy_list(policy, block_keys[i]))
            if (!survey_skips(survey, block_keys[i], entry))
                look_up_entry(survey, entry, true);
    /* What the admin shows read-only may not be made writable. */
    FOR_EACH (entry, policy_list(policy, KEY_HOME_READONLY))
        if (entry_is_admin(entry))
            look_up_entry(survey, entry, true);
    FOR_EACH (credential, &policy->credentials)
        look_up_entries(survey, &credential->values[KEY_SOURCE_FILE], true);
    look_up_entries(survey, &survey->system.account_secrets, true);
    FOR_EACH (pair, &survey->memory.hidden_links)
        for (const char *end = strchr(*pair, '\n'); end; end = strchr(end + 1, '\n'))
            view_look_up_block(&survey->paths, end + 1);
    view_look_up_block(&survey->paths, policy->project);
}

/* These name one path each, in which a wildcard is an ordinary character. */
static void look_up_literal(const Survey *survey, const Policy *policy, KeyId key)
{
    FOR_EACH (entry, policy_list(policy, key))
        view_look_up(&survey->paths, entry->text);
}

void survey_listed(Survey *survey, const Policy *policy)
{
    static const KeyId literal_keys[] = {KEY_STATE_DIR, KEY_CACHE_DIR, KEY_DRAFT_DIR, KEY_SANDBOX_NOTE};
    for (size_t i = 0; i < COUNT(grant_keys); i++)
        look_up_entries(survey, policy_list(policy, grant_keys[i]), false);
    for (size_t i = 0; i < COUNT(literal_keys); i++)
        look_up_literal(survey, policy, literal_keys[i]);
    if (has_private_caches(policy))
        look_up_literal(survey, policy, KEY_PRIVATE_CACHES);
    view_look_up(&survey->paths, policy->user.home);
    view_look_up(&survey->paths, policy->user.account_home);
    if (survey->request.env_file)
        refuse_planted(&survey->paths, survey->request.env_file);
    survey->system.shows_host_tmp = shows_host_tmp(survey, policy);
    if (!equal(policy->user.home, policy->user.account_home))
        find_account_secrets(survey, policy);
    look_up_blocks(survey, policy);
}
