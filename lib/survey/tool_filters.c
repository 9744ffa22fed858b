/* Files inside the user's installations can hold secrets too, such as a conda environment's variables. */
#include "base/path.h"
#include "policy/redact.h"
#include "survey/steps.h"

static void filter_file(Survey *survey, const Policy *policy, const Entry *file)
{
    const bool is_wanted = path_type(&survey->paths, file->text) == S_IFREG &&
                           path_taint(&survey->paths, file->text) != TAINTED &&
                           !policy_grants_by_name(policy, file->text);
    AUTO_FREE char *text = is_wanted ? read_unplanted(&survey->paths, file->text) : NULL;
    AUTO_FREE char *clean = text ? without_secrets(policy, text) : NULL;
    if (text && !equal(clean, text))
        PUSH(&survey->tools.covers,
             (ToolFile){xstrdup(file->text), {take_pointer(&clean), file->origin}, KEY_TOOL_FILTERED});
}

static void filter_matches(Survey *survey, const Policy *policy, const Entry *pattern)
{
    AUTO_FREE char *dir = path_before_glob(pattern->text);
    AUTO_STRINGS Strings paths =
        path_type(&survey->paths, dir) ? path_matches(&survey->paths, pattern->text, false) : (Strings){0};
    FOR_EACH (path, &paths)
        filter_file(survey, policy, &(Entry){*path, pattern->origin});
}

static bool is_users_dir(const Survey *survey, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, path);
    return !found.problem && S_ISDIR(found.info.st_mode) && found.info.st_uid == survey->paths.uid;
}

/* The directory itself, and the environments in it. */
static void add_installation(const Survey *survey, const char *dir, Strings *dirs)
{
    if (!is_users_dir(survey, dir))
        return;
    strings_add(dirs, dir);
    AUTO_FREE char *inner = strstr(path_name(dir), "envs") ? xstrdup(dir) : path_join(dir, "envs");
    AUTO_FREE char *pattern = path_join(inner, "*");
    AUTO_STRINGS Strings environments =
        is_users_dir(survey, inner) ? path_matches(&survey->paths, pattern, false) : (Strings){0};
    strings_add_all(dirs, environments.items);
}

/* PATH or a pointer can lead to an installation of any tool, also while its profile is off. */
static Strings followed_installations(const Survey *survey)
{
    Strings dirs = {0};
    FOR_EACH (found, &survey->found[FINDING_TOOLCHAIN])
        add_installation(survey, found->subject, &dirs);
    FOR_EACH (found, &survey->found[FINDING_POINTED])
        add_installation(survey, found->subject, &dirs);
    return dirs;
}

static void filter_beneath(Survey *survey, const Policy *policy, const Entry *entry, const Strings *followed)
{
    AUTO_STRINGS Strings dirs = {0};
    strings_add_all(&dirs, followed->items);
    FOR_EACH (shown, &survey->tools.shown)
        if (equal(path_name(shown->entry.origin.file), path_name(entry->origin.file)))
            add_installation(survey, shown->entry.text, &dirs);
    strings_sort(&dirs);
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *pattern = path_join(*dir, entry->text + strlen("./"));
        if (dir == dirs.items || !equal(dir[-1], *dir))
            filter_matches(survey, policy, &(Entry){pattern, entry->origin});
    }
}

void survey_tool_filters(Survey *survey, const Policy *policy)
{
    AUTO_STRINGS Strings followed = followed_installations(survey);
    Entries patterns = {0};
    FOR_EACH (entry, policy_list(policy, KEY_TOOL_FILTERED)) {
        if (starts_with(entry->text, "./"))
            filter_beneath(survey, policy, entry, &followed);
        else
            expand_tool_path(policy, request_trusted_env(&survey->request), entry, &patterns);
    }
    FOR_EACH (pattern, &patterns)
        filter_matches(survey, policy, pattern);
}
