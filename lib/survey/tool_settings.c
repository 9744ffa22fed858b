/* Users move a tool's directories in its settings too, as with `npm config set prefix` or `go env -w GOPATH`. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "pointers/width.h"
#include "survey/steps.h"

/* NAME=PATH, NAME: PATH or <NAME>PATH</NAME>, with or without quotes. */
static void read_line(Survey *survey, const Policy *policy, const Entry *file, const char *line)
{
    line += strspn(line, " \t<");
    const char *sign = strpbrk(line, "=:>");
    AUTO_FREE char *name = sign ? trimmed(line, (size_t)(sign - line)) : NULL;
    AUTO_STRINGS Strings quoted = split(sign ? sign + 1 + strspn(sign + 1, " \t") : NULL, "\"'<\r");
    AUTO_FREE char *value = quoted.count ? trimmed(quoted.items[0], strlen(quoted.items[0])) : NULL;
    const bool is_path =
        value && (*value == '/' || *value == '~' || starts_with(value, "${HOME}") || starts_with(value, "$HOME/"));
    AUTO_FREE char *path = is_path ? policy_expand_with(policy, &(Strings){0}, value) : NULL;
    if (path)
        PUSH(&survey->tools.settings, (Entry){format(".%s=%s", name, path), file->origin});
}

static void read_settings(Survey *survey, const Policy *policy, const Entry *file)
{
    AUTO_FREE char *text = path_type(&survey->paths, file->text) && path_taint(&survey->paths, file->text) != TAINTED
                               ? read_unplanted(&survey->paths, file->text)
                               : NULL;
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines)
        read_line(survey, policy, file, *line);
}

/* Hard links cannot cross mounts, so for a project away from home a tool may keep its store at the top of that mount.
 */
static void find_volume(Survey *survey, const char *project)
{
    const Mount *mount = mount_of(&survey->paths.mounts, project);
    if (!mount || mount == mount_of(&survey->paths.mounts, survey->places.home))
        return;
    for (const char *slash = project + strlen(mount->point); slash && *slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *dir = xstrndup(project, (size_t)(slash - project));
        if (*slash == '/' && access(dir, W_OK) == 0) {
            PUSH(&survey->tools.settings, (Entry){format(".volume=%s", dir), BUILT_IN});
            return;
        }
    }
}

/* Many tools have a setting named "prefix" or "cache-dir", so each sees only its own. */
static bool is_for(const Entry *setting, const Entry *entry)
{
    return starts_with(setting->text, ".volume=") ||
           equal(path_name(setting->origin.file), path_name(entry->origin.file));
}

Strings with_settings_for(const ToolSurvey *tools, const Entry *entry, const Strings *env)
{
    Strings names = {0};
    strings_add_all(&names, env->items);
    FOR_EACH (setting, &tools->settings)
        if (is_for(setting, entry))
            env_put(&names, setting->text);
    return names;
}

static Entries expanded(const Survey *survey, const Policy *policy, KeyId key)
{
    Entries paths = {0};
    FOR_EACH (entry, policy_list(policy, key)) {
        if (!strstr(entry->text, SETTING_START)) {
            PUSH(&paths, *entry);
            continue;
        }
        AUTO_STRINGS Strings env = with_settings_for(&survey->tools, entry, request_trusted_env(&survey->request));
        expand_tool_path(policy, &env, entry, &paths);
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

/* R's library paths hold marks such as %v, for its version. */
static void widen_marks(const Survey *survey, Entry *entry)
{
    if (!strchr(entry->text, '%') || path_type(&survey->paths, entry->text))
        return;
    const size_t fixed = path_beneath(entry->text, survey->places.home) ? strlen(survey->places.home) : 0;
    AUTO_BUF Buf pattern = {0};
    for (const char *at = entry->text; *at; at++) {
        const bool is_mark = at >= entry->text + fixed && *at == '%' && isalpha((unsigned char)at[1]);
        buf_add(&pattern, is_mark ? "*" : at, 1);
        at += is_mark;
    }
    AUTO_FREE char *dir = path_before_glob(pattern.data);
    AUTO_FREE char *real = resolve_path(&survey->paths, dir);
    const Homes homes = {survey->places.home, survey->places.account_home};
    if (!holds_too_much(homes, request_trusted_env(&survey->request), real))
        entry->text = buf_take(&pattern);
}

const Policy *with_tool_settings(Survey *survey, const Policy *policy)
{
    FOR_EACH (file, policy_list(policy, KEY_TOOL_SETTINGS))
        read_settings(survey, policy, file);
    find_volume(survey, policy->project);
    Policy *copy = memcpy(xmalloc(sizeof *copy), policy, sizeof *copy);
    const Entries kept = expanded(survey, policy, KEY_TOOL_KEPT);
    copy->values[KEY_TOOL_KEPT] = matched(survey, &kept);
    copy->values[KEY_TOOL_READONLY] = expanded(survey, policy, KEY_TOOL_READONLY);
    FOR_EACH (entry, &copy->values[KEY_TOOL_READONLY])
        widen_marks(survey, entry);
    return copy;
}
