#include "agent/sandbox_mode.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/path.h"
#include "formats/settings.h"

#define BY_DEFAULT "its default"

typedef struct {
    const Policy *policy;
    const Strings *command;
    const char *fault; /* the first file that could not be read as it should */
} Search;

static char *find_in_command(const Condition *condition, const Strings *command)
{
    for (size_t i = 1; i < command->count && !equal(command->items[i], "--"); i++) {
        const size_t count = words_matched(&condition->patterns, command->items + i);
        if (count && (condition->test != TEST_SUBCOMMAND || i == 1))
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
static char *matching_key(Search *search, const Condition *condition, const char *path, const char *text)
{
    AUTO_FREE char *project = replaced(search->policy->project, "/", "%");
    AUTO_STRINGS Strings patterns = {0};
    AUTO_SETTINGS Settings settings = {0};
    FOR_EACH (pattern, &condition->patterns)
        strings_take(&patterns, replaced(*pattern, "{project}", project));
    if (!settings_parse(condition->test == TEST_JSON ? SYNTAX_JSON : SYNTAX_TOML, text, &patterns, &settings))
        search->fault = format("%s is damaged, so the sandbox mode in it cannot be enforced; fix the file", path);
    FOR_EACH (setting, &settings) {
        AUTO_FREE char *line = format("%s=%s", setting->key, setting->value);
        if (words_matched(&patterns, (char *const[]){line, NULL}))
            return xstrdup(setting->key);
    }
    return NULL;
}

/* Links are followed, because only a mode is learnt, and the user's choice must count wherever the file is kept. */
static char *find_in_file(Search *search, const Condition *condition, const char *file)
{
    AUTO_FREE char *named = *file ? with_option_value(file, search->command) : NULL;
    AUTO_FREE char *path = named ? path_from(search->policy->project, named) : NULL;
    AUTO_FREE char *text = path ? read_text(AT_FDCWD, path) : NULL;
    if (path && !text && errno == EFBIG)
        search->fault = format("%s is too large to read the sandbox mode from; shorten it", path);
    AUTO_FREE char *key = text && text[strspn(text, " \t\r\n")] ? matching_key(search, condition, path, text) : NULL;
    return key ? format("from %s in %s", key, path) : NULL;
}

/* What makes the condition true, in words; or NULL. */
static char *evidence(Search *search, const Condition *condition, const char *file)
{
    if (condition->test == TEST_ALWAYS)
        return xstrdup(BY_DEFAULT);
    if (condition->test < TEST_JSON)
        return find_in_command(condition, search->command);
    /* An agent that starts with empty state never sees the file that would lift a limit. */
    const bool lifts = condition->label == MODE_OFF || condition->label == WITH_NETWORK;
    return lifts && !policy_bool(search->policy, KEY_SHARE_AGENT_LOGINS) ? NULL : find_in_file(search, condition, file);
}

static bool reads_project(const Condition *condition)
{
    return condition->test >= TEST_JSON && !strchr("/~$", *condition->file);
}

/* `found` has the evidence for each label that holds. */
static InnerSandbox sum_up(ModeLabel mode, const char *const *found)
{
    const unsigned limits = mode == MODE_READ_ONLY
                                ? NO_PROJECT_WRITES | NO_GIT_WRITES | NO_NETWORK
                                : (found[WITH_NETWORK] ? 0 : NO_NETWORK) | (found[WITHOUT_COMMITS] ? NO_GIT_WRITES : 0);
    const bool is_default = found[UNSUPPORTED] && equal(found[UNSUPPORTED], BY_DEFAULT);
    return (InnerSandbox){.limits = limits | NO_OTHER_WRITES,
                          .mode = sandbox_labels[mode],
                          .source = found[mode],
                          .unsupported = found[is_default ? mode : UNSUPPORTED]};
}

/* The first mode that holds decides. One from the project, which a jail can write, can only make that stricter. */
InnerSandbox inner_sandbox_wanted(const Policy *policy, const Agent *agent, const Strings *command,
                                  const Strings *files)
{
    const Entries *entries = &agent->values[KEY_AGENT_SANDBOX];
    Search search = {policy, command, NULL};
    const char *found[LABEL_COUNT] = {NULL};
    ModeLabel mode = MODE_OFF;
    bool decided = false;
    for (size_t i = 0; i < MIN(entries->count, files->count) && !search.fault; i++) {
        Condition condition = sandbox_condition(&entries->items[i]);
        const bool is_mode = condition.label <= MODE_READ_ONLY;
        const bool is_moot = condition.label == LABEL_COUNT ||
                             (is_mode ? decided : found[condition.label] || (decided && mode == MODE_OFF));
        const char *source = is_moot ? NULL : evidence(&search, &condition, files->items[i]);
        if (source && !found[condition.label])
            found[condition.label] = source;
        if (source && is_mode) {
            mode = MAX(mode, condition.label);
            decided = !reads_project(&condition);
        }
        strings_free(&condition.patterns);
    }
    return search.fault || mode == MODE_OFF ? (InnerSandbox){.fault = search.fault} : sum_up(mode, found);
}
