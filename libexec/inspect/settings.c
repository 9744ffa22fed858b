/* The user's and the agents' settings files: copies without secrets, and what a launch must know of their content. */
#include <string.h>

#include "agent/sandbox_mode.h"
#include "base/environment.h"
#include "base/path.h"
#include "formats/settings.h"
#include "inspect.h"
#include "policy/redact.h"

enum { URL_START_MAX = 300 };

/* Without this, a key that ~/.bashrc exports would come back in the first shell, after it had been removed. */
void read_seed(Inspection *self, const char *path, size_t entry)
{
    if (!self->is_second_stage && path_taint(&self->paths, path) == TAINTED) {
        PUSH(&self->put_off_seeds, (Finding){.subject = xstrdup(path), .number = (uint32_t)entry});
        return;
    }
    AUTO_FREE char *text = read_unplanted(&self->paths, path);
    if (!text)
        return;
    strings_add_once(&self->seeds, path);
    AUTO_FREE char *clean = without_secrets_keeping(self->policy, &self->input[INPUT_BROKERED_NAMES], text);
    AUTO_FREE char *real = resolve_path(&self->paths, path);
    /* A cleaned copy over the project's own file would be committed in its place. */
    const bool is_projects = path_within(real, self->policy->project);
    if (is_projects && !equal(clean, text))
        report_warning(self,
                       "%s leads into the project, so the secrets that it sets are visible; move them to another file",
                       path);
    const bool is_plain = is_projects || equal(clean, text);
    report(self, is_plain ? FINDING_PLAIN_SEED : FINDING_CLEANED_SEED, path, is_plain ? text : clean, entry);
}

void read_seeds(Inspection *self)
{
    const Entries *entries = policy_list(self->policy, KEY_HOME_SEEDED_FILES);
    for (size_t i = 0; i < entries->count; i++) {
        AUTO_STRINGS Strings paths = path_matches(&self->paths, entries->items[i].text, false);
        FOR_EACH (path, &paths)
            read_seed(self, *path, i + 1);
    }
}

static void check_for_secret(Inspection *self, const char *path)
{
    AUTO_FREE char *text = read_unplanted(&self->paths, path);
    AUTO_FREE char *clean = text ? without_secrets(self->policy, text) : NULL;
    if (text && !equal(clean, text))
        report(self, FINDING_HOLDS_SECRET, path, "", 0);
}

/* An agent may ignore a damaged file without a word, and the user would blame the jail. */
static void check_syntax(Inspection *self, const Strings *paths, Syntax syntax, const char *name)
{
    FOR_EACH (path, paths) {
        AUTO_FREE char *text = read_unplanted(&self->paths, *path);
        AUTO_SETTINGS Settings settings = {0};
        if (text && *text && !settings_parse(syntax, text, &(Strings){0}, &settings))
            report_warning(self, "%s is damaged, and is left as it is; fix its %s", *path, name);
    }
}

/* `entry` is WORD=FILE. Of a line with that word, only the start of its URL is passed on. */
static void find_own_endpoint(Inspection *self, const char *entry)
{
    AUTO_FREE char *word = env_name(entry);
    const char *path = entry + strlen(word) + 1;
    AUTO_FREE char *text = read_unplanted(&self->paths, path);
    if (text && strstr(text, word))
        report(self, FINDING_OWN_ENDPOINT, word, path, 0);
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        const char *setting = strstr(*line, word), *url = setting ? strstr(setting, "://") : NULL;
        AUTO_FREE char *start = url && url > setting ? xstrndup(url - 1, URL_START_MAX) : NULL;
        if (start)
            report(self, FINDING_ENDPOINT_URL, word, start, 0);
    }
}

/* From the agent's name on. A launcher such as tmux may be given the whole command as one word. */
static Strings agents_words(const Inspection *self, const Agent *agent)
{
    const Policy *policy = self->policy;
    Strings words = {0};
    FOR_EACH (word, &self->input[INPUT_COMMAND]) {
        AUTO_STRINGS Strings parts = words.count || policy_agent_for(policy, *word) ? (Strings){0} : split(*word, " ");
        if (words.count || policy_agent_for(policy, *word) == agent)
            strings_add(&words, *word);
        else if (parts.count && policy_agent_for(policy, parts.items[0]) == agent)
            strings_add_all(&words, parts.items);
    }
    return words;
}

static void read_sandbox_mode(Inspection *self, const Agent *agent)
{
    AUTO_STRINGS Strings command = agents_words(self, agent);
    const InnerSandbox wanted = inner_sandbox_wanted(self->policy, agent, &command, &self->input[INPUT_SANDBOX_FILES]);
    if (wanted.limits)
        report(self, FINDING_SANDBOX_MODE, wanted.mode, wanted.source, wanted.limits);
    if (wanted.unsupported)
        report(self, FINDING_SANDBOX_UNSUPPORTED, "", wanted.unsupported, 0);
    if (wanted.fault)
        report(self, FINDING_SANDBOX_FAULT, "", wanted.fault, 0);
}

void inspect_settings(Inspection *self)
{
    FOR_EACH (seed, &self->put_off_seeds)
        read_seed(self, seed->subject, seed->number);
    FOR_EACH (path, &self->input[INPUT_GRANTED_SETTINGS])
        check_for_secret(self, *path);
    check_syntax(self, &self->input[INPUT_JSON_FILES], SYNTAX_JSON, "JSON");
    check_syntax(self, &self->input[INPUT_TOML_FILES], SYNTAX_TOML, "TOML");
    FOR_EACH (entry, &self->input[INPUT_ENDPOINTS])
        find_own_endpoint(self, *entry);
    if (agent_of_command(self->policy))
        read_sandbox_mode(self, agent_of_command(self->policy));
}
