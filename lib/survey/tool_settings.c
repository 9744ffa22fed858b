/* Users move a tool's directories in its settings too, as with `npm config set prefix` or `go env -w GOPATH`. */
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "survey/steps.h"

static void read_line(Survey *survey, const Policy *policy, const char *line)
{
    const char *sign = strpbrk(line, "=:");
    AUTO_FREE char *name = sign ? trimmed(line, (size_t)(sign - line)) : NULL;
    AUTO_STRINGS Strings quoted = split(sign ? sign + 1 + strspn(sign + 1, " \t") : NULL, "\"'\r");
    AUTO_FREE char *value = quoted.count ? trimmed(quoted.items[0], strlen(quoted.items[0])) : NULL;
    const bool is_path =
        value && (*value == '/' || *value == '~' || starts_with(value, "${HOME}") || starts_with(value, "$HOME/"));
    AUTO_FREE char *path = is_path ? policy_expand_with(policy, &(Strings){0}, value) : NULL;
    AUTO_FREE char *variable = path ? format(".%s", name) : NULL;
    if (variable)
        env_set(&survey->tools.settings, variable, path);
}

static void read_settings(Survey *survey, const Policy *policy, const char *path)
{
    AUTO_FREE char *text = path_type(&survey->paths, path) && path_taint(&survey->paths, path) != TAINTED
                               ? read_unplanted(&survey->paths, path)
                               : NULL;
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines)
        read_line(survey, policy, *line);
}

static Entries expanded(const Policy *policy, const Strings *env, KeyId key)
{
    Entries paths = {0};
    FOR_EACH (entry, policy_list(policy, key)) {
        if (strstr(entry->text, SETTING_START))
            expand_tool_path(policy, env, entry, &paths);
        else
            PUSH(&paths, *entry);
    }
    return paths;
}

/* A pattern, such as ~/.texlive*, stands for the directories that the user has. */
static Entries matched(const Survey *survey, const Entries *patterns)
{
    Entries paths = {0};
    FOR_EACH (pattern, patterns) {
        const Strings matches = path_matches(&survey->paths, pattern->text, false);
        FOR_EACH (path, &matches)
            PUSH(&paths, (Entry){*path, pattern->origin});
    }
    return paths;
}

const Policy *with_tool_settings(Survey *survey, const Policy *policy)
{
    FOR_EACH (file, policy_list(policy, KEY_TOOL_SETTINGS))
        read_settings(survey, policy, file->text);
    AUTO_STRINGS Strings env = {0};
    strings_add_all(&env, request_trusted_env(&survey->request)->items);
    strings_add_all(&env, survey->tools.settings.items);
    Policy *copy = memcpy(xmalloc(sizeof *copy), policy, sizeof *copy);
    const Entries kept = expanded(policy, &env, KEY_TOOL_KEPT);
    copy->values[KEY_TOOL_KEPT] = matched(survey, &kept);
    copy->values[KEY_TOOL_READONLY] = expanded(policy, &env, KEY_TOOL_READONLY);
    return copy;
}
