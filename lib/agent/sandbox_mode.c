/* Reads the mode of an agent's own sandbox from its command line and settings, as AGENT_SANDBOX describes them. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "agent/sandbox_mode.h"
#include "base/files.h"
#include "base/path.h"
#include "formats/settings.h"

#define BY_DEFAULT "its default"

typedef enum { OFF, WORKSPACE, READ_ONLY, ONLINE, NO_COMMITS, UNSUPPORTED, LABEL_COUNT } Label;
typedef enum { ALWAYS, SUBCOMMAND, WORD, OPTION, JSON, TOML, TEST_COUNT } Test;

static const char *const labels[] = {"off", "workspace", "read-only", "online", "no-commits", "unsupported"};
static const char *const tests[] = {"always", "subcommand", "word", "option", "json", "toml"};

/* LABEL:TEST[=PATTERN|PATTERN...][:FILE] */
typedef struct {
    Label label;
    Test test;
    Strings patterns;
    const char *file;
} Condition;

static size_t take_name(const char **text, const char *const *names, size_t count)
{
    const size_t length = strcspn(*text, ":=");
    size_t found = 0;
    while (found < count && (strlen(names[found]) != length || !starts_with(*text, names[found])))
        found++;
    *text += length + ((*text)[length] != '\0');
    return found;
}

static Condition parse_condition(const Entry *entry)
{
    const char *rest = entry->text;
    Condition condition = {.label = (Label)take_name(&rest, labels, LABEL_COUNT)};
    condition.test = (Test)take_name(&rest, tests, TEST_COUNT);
    AUTO_FREE char *patterns = xstrndup(rest, strcspn(rest, ":"));
    condition.patterns = split(patterns, "|");
    condition.file = rest + strlen(patterns) + (rest[strlen(patterns)] == ':');
    if (condition.label == LABEL_COUNT || condition.test == TEST_COUNT || (condition.test >= JSON && !*condition.file))
        die("%s: '%s' is not a condition of AGENT_SANDBOX; write it like read-only:toml=mode=*safe*:~/.agent.toml",
            origin_text(entry->origin), entry->text);
    return condition;
}

static bool matches_any(const Strings *patterns, const char *text)
{
    FOR_EACH (pattern, patterns)
        if (fnmatch(*pattern, text, 0) == 0)
            return true;
    return false;
}

/* A pattern with a space in it is an option and its value. */
static size_t words_matched(const Strings *patterns, char *const *words)
{
    if (matches_any(patterns, words[0]))
        return 1;
    FOR_EACH (pattern, patterns) {
        AUTO_FREE char *pair = words[1] && strchr(*pattern, ' ') ? format("%s %s", words[0], words[1]) : NULL;
        if (pair && !strchr(words[0], '=') && fnmatch(*pattern, pair, 0) == 0)
            return 2;
    }
    return 0;
}

static char *find_in_command(const Condition *condition, const Strings *command)
{
    for (size_t i = 1; i < command->count && !equal(command->items[i], "--"); i++) {
        const size_t count = words_matched(&condition->patterns, command->items + i);
        if (count && (condition->test != SUBCOMMAND || i == 1))
            return format("from the argument %s%s%s", command->items[i], count == 2 ? " " : "",
                          count == 2 ? command->items[i + 1] : "");
    }
    return NULL;
}

/* {-p,--profile} in a file's name is the value of that option. NULL if the option is not given. */
static char *with_option_value(const char *file, const Strings *command)
{
    const char *open = strstr(file, "{-");
    if (!open)
        return xstrdup(file);
    AUTO_FREE char *list = xstrndup(open + 1, strcspn(open + 1, "}"));
    AUTO_FREE char *place = format("{%s}", list);
    AUTO_STRINGS Strings names = split(list, ",");
    FOR_EACH (word, command) {
        FOR_EACH (name, &names) {
            const char *rest = starts_with(*word, *name) ? *word + strlen(*name) : NULL;
            if (rest && (*rest || word[1]))
                return replaced(file, place, *rest ? rest + (*rest == '=') : word[1]);
        }
    }
    return NULL;
}

/* Each pattern is KEY=VALUE, where {project} in the key is the project's path. */
static char *matching_key(const Policy *policy, const Condition *condition, const char *path, const char *text)
{
    AUTO_FREE char *project = replaced(policy->project, "/", "%");
    AUTO_STRINGS Strings patterns = {0};
    AUTO_SETTINGS Settings settings = {0};
    FOR_EACH (pattern, &condition->patterns)
        strings_take(&patterns, replaced(*pattern, "{project}", project));
    if (!settings_parse(condition->test == JSON ? SYNTAX_JSON : SYNTAX_TOML, text, &patterns, &settings))
        die("%s is damaged, so the sandbox mode in it cannot be enforced; fix the file", path);
    FOR_EACH (setting, &settings) {
        AUTO_FREE char *line = format("%s=%s", setting->key, setting->value);
        if (matches_any(&patterns, line))
            return xstrdup(setting->key);
    }
    return NULL;
}

/* Links are followed, as only a mode is learnt, and the user's choice must count wherever the file is kept. */
static char *find_in_file(const Policy *policy, const Condition *condition, const Strings *command)
{
    AUTO_FREE char *named = with_option_value(condition->file, command);
    AUTO_FREE char *expanded = named ? policy_expand(policy, named) : NULL;
    AUTO_FREE char *path = expanded ? path_from(policy->project, expanded) : NULL;
    AUTO_FREE char *text = path ? read_text(AT_FDCWD, path) : NULL;
    if (path && !text && errno == EFBIG)
        die("%s is too large to read the sandbox mode from; shorten it", path);
    AUTO_FREE char *key = text && text[strspn(text, " \t\r\n")] ? matching_key(policy, condition, path, text) : NULL;
    return key ? format("from %s in %s", key, path) : NULL;
}

/* What makes the condition true, in words; or NULL. */
static char *evidence(const Policy *policy, const Condition *condition, const Strings *command)
{
    if (condition->test == ALWAYS)
        return xstrdup(BY_DEFAULT);
    if (condition->test < JSON)
        return find_in_command(condition, command);
    /* An agent that starts with empty state never sees the file that would lift a limit. */
    const bool lifts = condition->label == OFF || condition->label == ONLINE;
    return lifts && !policy_bool(policy, KEY_SHARE_AGENT_LOGINS) ? NULL : find_in_file(policy, condition, command);
}

static bool reads_project(const Condition *condition)
{
    return condition->test >= JSON && !strchr("/~$", *condition->file);
}

/* The first mode that holds decides. One from the project, which a jail can write, can only make that stricter. */
InnerSandbox inner_sandbox_wanted(const Policy *policy, const Agent *agent, const Strings *command)
{
    const char *found[LABEL_COUNT] = {NULL};
    Label mode = OFF;
    bool decided = false;
    FOR_EACH (entry, &agent->values[KEY_AGENT_SANDBOX]) {
        Condition condition = parse_condition(entry);
        const bool is_mode = condition.label <= READ_ONLY;
        const bool is_moot = is_mode ? decided : found[condition.label] || (decided && mode == OFF);
        const char *source = is_moot ? NULL : evidence(policy, &condition, command);
        if (source && !found[condition.label])
            found[condition.label] = source;
        if (source && is_mode) {
            mode = MAX(mode, condition.label);
            decided = !reads_project(&condition);
        }
        strings_free(&condition.patterns);
    }
    if (mode == OFF)
        return (InnerSandbox){0};
    if (found[UNSUPPORTED])
        die("%s was not started: its own sandbox has a rule that the jail cannot enforce in its place (%s). %s",
            agent->name, equal(found[UNSUPPORTED], BY_DEFAULT) ? found[mode] : found[UNSUPPORTED],
            inner_sandbox_advice(policy, agent));
    const unsigned limits = mode == READ_ONLY
                                ? NO_PROJECT_WRITES | NO_GIT_WRITES | NO_NETWORK
                                : (found[ONLINE] ? 0 : NO_NETWORK) | (found[NO_COMMITS] ? NO_GIT_WRITES : 0);
    return (InnerSandbox){limits | NO_OTHER_WRITES, labels[mode], found[mode]};
}

size_t inner_sandbox_option(const Agent *agent, char *const *words)
{
    size_t count = 0;
    FOR_EACH (entry, &agent->values[KEY_AGENT_SANDBOX]) {
        Condition condition = parse_condition(entry);
        if (!count && condition.test == OPTION)
            count = words_matched(&condition.patterns, words);
        strings_free(&condition.patterns);
    }
    return count;
}

char *inner_sandbox_advice(const Policy *policy, const Agent *agent)
{
    const Entry *nesting = policy_entry(policy, KEY_NESTED_SANDBOXES);
    AUTO_FREE char *origin = origin_text(nesting->origin);
    const char *off = NULL;
    FOR_EACH (entry, &agent->values[KEY_AGENT_SANDBOX])
        off = !off && starts_with(entry->text, "off:word=") ? entry->text + strlen("off:word=") : off;
    return format(
        "Its own sandbox cannot run, because NESTED_SANDBOXES is off (%s). To work with only the usual jail, %s%.*s.",
        origin, off ? "give it the option " : "switch its sandbox off in its settings",
        off ? (int)strcspn(off, "|") : 0, off ? off : "");
}
