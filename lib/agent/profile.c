#include "agent/profile.h"

#include <string.h>

#include "agent/resume.h"
#include "agent/sandbox_rules.h"
#include "base/environment.h"
#include "base/path.h"
#include "credential/route.h"
#include "state/places.h"

bool agent_state_holds(const Agent *agent, const char *path)
{
    FOR_EACH (dir, &agent->values[KEY_AGENT_STATE])
        if (path_beneath(path, dir->text))
            return true;
    return false;
}

bool agent_shares(const Policy *policy, const Agent *agent, const char *path)
{
    return policy_bool(policy, KEY_SHARE_AGENT_LOGINS) && agent_state_holds(agent, path);
}

Entries agent_state_paths(const Agent *agent)
{
    Entries paths = {0};
    FOR_EACH (entry, &agent->values[KEY_AGENT_STATE])
        PUSH(&paths, *entry);
    FOR_EACH (entry, &agent->values[KEY_AGENT_STATE_FILES])
        PUSH(&paths, *entry);
    return paths;
}

Strings inner_sandbox_files(const Policy *policy, const Agent *agent)
{
    Strings files = {0};
    FOR_EACH (entry, &agent->values[KEY_AGENT_SANDBOX]) {
        Condition condition = sandbox_condition(entry);
        AUTO_FREE char *path = *condition.file ? policy_expand(policy, condition.file) : NULL;
        strings_add(&files, path ? path : "");
        strings_free(&condition.patterns);
    }
    return files;
}

char *agent_file_name(const Entry *line)
{
    char *name = xstrndup(line->text, strcspn(line->text, "="));
    if (!line->text[strlen(name)] || !*name || *name == '/' || strstr(name, ".."))
        die("%s: write NAME=LINE, where NAME is a relative path without '..'", origin_text(line->origin));
    return name;
}

const Entry *agent_kept_login(const Policy *policy, const Agent *agent)
{
    const Entries *route = &agent->values[KEY_AGENT_LOGIN_ROUTE], *files = &agent->values[KEY_AGENT_LOGIN_FILES];
    const bool is_asked = agent->active && route->count && files->count &&
                          entries_have(policy_list(policy, KEY_CREDENTIALS), route->items->text) &&
                          policy_choice(policy, KEY_KEY_BROKER) != BROKER_OFF;
    return is_asked && policy_bool(policy, KEY_SHARE_AGENT_LOGINS) ? files->items : NULL;
}

Strings agent_layout(const Agent *agent, const char *kind)
{
    AUTO_FREE char *start = format("%s:", kind);
    Strings names = {0};
    FOR_EACH (entry, &agent->values[KEY_AGENT_LOGIN_LAYOUT])
        if (starts_with(entry->text, start))
            strings_add(&names, entry->text + strlen(start));
    return names;
}

bool agent_lays_out(const Agent *agent, const char *kind, const char *name)
{
    AUTO_STRINGS Strings patterns = agent_layout(agent, kind);
    FOR_EACH (pattern, &patterns)
        if (name_matches(*pattern, name))
            return true;
    return false;
}

/* All of them, or none if a variable is not set. */
static void add_url_arguments(Strings *words, const Agent *agent, const Strings *env)
{
    AUTO_STRINGS Strings filled = {0};
    FOR_EACH (argument, &agent->values[KEY_AGENT_URL_ARGUMENTS]) {
        const char *open = strchr(argument->text, '{');
        AUTO_FREE char *name = open ? xstrndup(open + 1, strcspn(open + 1, "}")) : NULL;
        AUTO_FREE char *place = format("{%s}", name ? name : "");
        const char *url = name ? env_get(env, name) : "";
        if (!url || (name && !*url))
            return;
        strings_take(&filled, replaced(argument->text, place, url));
    }
    strings_add_all(words, filled.items);
}

static bool has_stand_in(const Entries *names, const Strings *env)
{
    FOR_EACH (name, names)
        if (env_get(env, name->text) && starts_with(env_get(env, name->text), STAND_IN_MARK))
            return true;
    return false;
}

/* Whether it would send its login to the key broker, which takes only the stand-in. */
static bool passes_over_key(const Agent *agent, char *const *arguments, const Strings *env)
{
    const Entries *batch_keys = &agent->values[KEY_AGENT_BATCH_KEYS];
    return batch_keys->count && has_stand_in(&agent->values[KEY_AGENT_KEYS], env) &&
           (!has_stand_in(batch_keys, env) || agent_is_interactive(agent, arguments));
}

static void add_arguments(Strings *words, const Policy *policy, const Agent *agent)
{
    FOR_EACH (argument, &agent->values[KEY_AGENT_ARGUMENTS])
        strings_add(words, argument->text);
    if (!policy_bool(policy, KEY_NESTED_SANDBOXES))
        FOR_EACH (argument, &agent->values[KEY_AGENT_FLAT_ARGUMENTS])
            strings_add(words, argument->text);
}

Command agent_command(const Policy *policy, char *const *words, const Strings *env, const char *run_dir, bool has_login)
{
    const Agent *agent = policy_agent_for(policy, words[0]);
    const bool takes_ours =
        agent && agent->active && !(words[1] && entries_have(&agent->values[KEY_AGENT_PLAIN_COMMANDS], words[1]));
    AUTO_STRINGS Strings ours = {0};
    if (equal(path_name(words[0]), "tmux"))
        STRINGS_ADD(&ours, "-f", JAIL_TMUX_CONF);
    if (takes_ours && !(has_login && passes_over_key(agent, words + 1, env)))
        add_url_arguments(&ours, agent, env);
    if (takes_ours)
        add_arguments(&ours, policy, agent);
    Command command = {.added = ours.count};
    strings_add(&command.words, *words++);
    FOR_EACH (word, &ours)
        strings_take(&command.words, with_run_dir(*word, run_dir));
    /* An option that chooses a mode would switch the agent's own sandbox on again. The jail enforces that mode. */
    while (takes_ours && !policy_bool(policy, KEY_NESTED_SANDBOXES) && *words && !equal(*words, "--")) {
        const size_t dropped = inner_sandbox_option(agent, words);
        if (!dropped)
            strings_add(&command.words, *words);
        words += dropped ? dropped : 1;
    }
    strings_add_all(&command.words, words);
    return command;
}
