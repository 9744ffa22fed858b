#include "survey/git_config.h"

#include <fnmatch.h>

#include "base/environment.h"
#include "base/path.h"
#include "paths/host.h"

enum { INCLUDE_DEPTH_MAX = 10 };

typedef struct {
    const Survey *survey;
    const Policy *policy;
    Strings git_dirs; /* the names that the project's git directory goes by */
    GitConfig config;
} Reading;

const char *git_config_last(const GitConfig *config, const char *key)
{
    const char *value = NULL;
    FOR_EACH (setting, &config->settings)
        value = equal(setting->key, key) ? setting->value : value;
    return value;
}

char *git_config_path(const Policy *policy, const char *value)
{
    return starts_with(value, "~/") ? format("%s%s", policy->user.home, value + 1) : xstrdup(value);
}

/* Both lists end with NULL. "**" stands for any number of names, but at the end for at least one. */
static bool names_match(char *const *pattern, char *const *names, int flags)
{
    if (!*pattern || !*names)
        return !*pattern && !*names;
    if (!equal(*pattern, "**"))
        return fnmatch(*pattern, *names, flags) == 0 && names_match(pattern + 1, names + 1, flags);
    return !pattern[1] || names_match(pattern + 1, names, flags) || names_match(pattern, names + 1, flags);
}

/* As git-config(1) completes it. Home and the including file's directory are taken without symlinks. */
static char *whole_pattern(const Reading *reading, const char *file, const char *pattern)
{
    AUTO_FREE char *real = resolve_path(&reading->survey->paths, file);
    AUTO_FREE char *dir = path_parent(real);
    const char *end = ends_with(pattern, "/") ? "**" : "";
    if (starts_with(pattern, "~/") || starts_with(pattern, "./"))
        return format("%s%s%s", *pattern == '~' ? reading->survey->places.home : dir, pattern + 1, end);
    return format("%s%s%s", *pattern == '/' ? "" : "**/", pattern, end);
}

/* A setting's key has '%' for each '/' in the condition, so a '%' in the path is matched as a '/' too. */
static bool condition_holds(const Reading *reading, const char *file, const char *key)
{
    AUTO_STRINGS Strings parts = split(key, "/");
    AUTO_FREE char *condition = replaced(parts.count == 3 ? parts.items[1] : "", "%", "/");
    const int flags = starts_with(condition, "gitdir/i:") ? FNM_CASEFOLD : 0;
    if (!flags && !starts_with(condition, "gitdir:"))
        return false;
    AUTO_FREE char *whole = whole_pattern(reading, file, strchr(condition, ':') + 1);
    AUTO_STRINGS Strings pattern = split(whole, "/%");
    FOR_EACH (dir, &reading->git_dirs) {
        AUTO_STRINGS Strings names = split(*dir, "/%");
        if (pattern.count && names.count && names_match(pattern.items, names.items, flags))
            return true;
    }
    return false;
}

static bool is_included(const Reading *reading, const char *file, const char *key)
{
    return equal(key, "include/path") || (name_matches("includeif/*/path", key) && condition_holds(reading, file, key));
}

static void read_config(Reading *reading, const char *file, int depth)
{
    const PathMap *paths = &reading->survey->paths;
    if (*file != '/' || depth > INCLUDE_DEPTH_MAX || !path_type(paths, file))
        return;
    if (path_taint(paths, file) == TAINTED) {
        reading->config.skipped = reading->config.skipped ? reading->config.skipped : xstrdup(file);
        return;
    }
    AUTO_FREE char *text = read_unplanted(paths, file), *dir = path_parent(file);
    AUTO_SETTINGS Settings settings = {0};
    (void)settings_parse(SYNTAX_GIT, text ? text : "", &(Strings){0}, &settings); /* git itself reports damage */
    FOR_EACH (setting, &settings) {
        PUSH(&reading->config.settings, (Setting){.key = xstrdup(setting->key), .value = xstrdup(setting->value)});
        AUTO_FREE char *named = git_config_path(reading->policy, setting->value), *whole = path_from(dir, named);
        if (is_included(reading, file, setting->key))
            read_config(reading, whole, depth + 1);
    }
}

/* Git also tries the path by which the user came, which may have symlinks. */
static Strings git_dir_names(const Survey *survey, const Policy *policy)
{
    const char *typed = env_get(request_own_env(&survey->request), "PWD");
    AUTO_FREE char *usual = path_join(policy->project, ".git");
    AUTO_FREE char *real = typed && *typed == '/' ? resolve_path(&survey->paths, typed) : NULL;
    Strings names = {0};
    strings_add(&names, survey->repository.top ? survey->repository.git_dir : usual);
    if (real && equal(real, policy->project) && equal(*names.items, usual))
        strings_take(&names, path_join(typed, ".git"));
    return names;
}

GitConfig users_git_config(const Survey *survey, const Policy *policy)
{
    const Strings *env = request_own_env(&survey->request);
    const char *system = env_get(env, "GIT_CONFIG_SYSTEM"), *global = env_get(env, "GIT_CONFIG_GLOBAL");
    const char *no_system = env_get(env, "GIT_CONFIG_NOSYSTEM");
    AUTO_FREE char *second = path_join(policy->user.home, ".gitconfig");
    AUTO_FREE char *first = policy_expand_with(policy, env, "${XDG_CONFIG_HOME:-~/.config}/git/config");
    Reading reading = {.survey = survey, .policy = policy, .git_dirs = git_dir_names(survey, policy)};
    if (!no_system || strings_have(WORDS("", "0", "false", "no", "off"), no_system))
        read_config(&reading, system ? system : SYSTEM_GIT_CONFIG, 0);
    if (!global)
        read_config(&reading, first, 0);
    read_config(&reading, global ? global : second, 0);
    strings_free(&reading.git_dirs);
    return reading.config;
}
