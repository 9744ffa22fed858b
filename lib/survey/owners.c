/* Root's files seem to be nobody's in a user namespace. This finds those whose owner a program in the jail checks. */
#include <string.h>

#include "base/path.h"
#include "survey/steps.h"

#define INCLUDED "included-by:"
enum { FILES_MAX = 256 };

/* We are in a user namespace ourselves in a draft, where root can only be told by owning "/". */
static bool is_roots(const PathMap *paths, const struct stat *info)
{
    return info->st_uid != paths->uid &&
           (!info->st_uid || info->st_uid == path_ask(paths, PATH_INFO, "/")->info.st_uid);
}

/* Its text, if only root can have written it. */
static char *roots_text(const PathMap *paths, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(paths, path);
    const bool is_safe = !found.problem && is_roots(paths, &found.info) && !(found.info.st_mode & (S_IWGRP | S_IWOTH));
    return is_safe ? read_unplanted(paths, path) : NULL;
}

/* As ssh reads them: patterns, relative to the directory of the first file. */
static void add_included(const PathMap *paths, const char *text, const char *dir, Strings *files)
{
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        const bool may_include = strncasecmp(*line + strspn(*line, " \t"), "include", strlen("include")) == 0;
        AUTO_STRINGS Strings words = split(may_include ? *line : NULL, " \t\r=\"");
        for (size_t i = 1; i < words.count && *words.items[i] != '#'; i++) {
            AUTO_FREE char *pattern = path_from(dir, words.items[i]);
            AUTO_STRINGS Strings matches = path_matches(paths, pattern, false);
            FOR_EACH (match, &matches)
                strings_add_once(files, *match);
        }
    }
}

static void find_copies(Survey *survey, const Entry *entry)
{
    const bool only_included = starts_with(entry->text, INCLUDED);
    const char *pattern = entry->text + (only_included ? strlen(INCLUDED) : 0);
    if (*pattern != '/')
        die("%s: OWNER_CHECKED_FILES takes /PATH or " INCLUDED "/PATH, not '%s'", origin_text(entry->origin),
            entry->text);
    AUTO_FREE char *dir = path_parent(pattern);
    AUTO_STRINGS Strings files = path_matches(&survey->paths, pattern, false);
    const size_t first = only_included ? files.count : 0;
    for (size_t i = 0; i < files.count && i < FILES_MAX; i++) {
        AUTO_FREE char *text = roots_text(&survey->paths, files.items[i]);
        if (only_included)
            add_included(&survey->paths, text, dir, &files);
        if (!text || i < first)
            continue;
        view_look_up(&survey->paths, files.items[i]);
        PUSH(&survey->system.owner_checked, (NewFile){xstrdup(files.items[i]), take_pointer(&text)});
    }
}

/* `path` has no symlink but perhaps its last name. */
static void add_with_parents(const PathMap *paths, const char *path, Strings *roots)
{
    const PathRecord *record = path_ask(paths, PATH_INFO, path);
    if (!record->problem && is_roots(paths, &record->info))
        strings_add_once(roots, path);
    AUTO_FREE char *parent = equal(path, "/") ? NULL : path_parent(path);
    if (parent)
        add_with_parents(paths, parent, roots);
}

static void add_way_to(const PathMap *paths, const char *path, Strings *roots)
{
    AUTO_RESOLVED Resolved found = resolve(paths, path);
    FOR_EACH (link, &found.links)
        add_with_parents(paths, *link, roots);
    add_with_parents(paths, found.path, roots);
}

/* FILE/../NAME is a file beside FILE. The programs that a file names are checked as the file is. */
static void find_system_file(Survey *survey, const Agent *agent, const Entry *entry)
{
    const char *up = strstr(entry->text, "/../");
    AUTO_FREE char *before = up ? xstrndup(entry->text, (size_t)(up - entry->text)) : NULL;
    AUTO_FREE char *dir = up ? path_parent(before) : NULL;
    SystemFile file = {.agent = agent, .path = up ? path_join(dir, up + strlen("/../")) : entry->text};
    if (!path_type(&survey->paths, file.path))
        return;
    view_look_up(&survey->paths, file.path);
    add_way_to(&survey->paths, file.path, &file.roots);
    AUTO_FREE char *text = roots_text(&survey->paths, file.path);
    AUTO_STRINGS Strings words = split(text, " \t\r\n\"'=");
    FOR_EACH (word, &words)
        if (**word == '/' && (*word)[1] != '/')
            add_way_to(&survey->paths, *word, &file.roots);
    PUSH(&survey->agents.system_files, file);
}

void survey_owners(Survey *survey, const Policy *policy)
{
    FOR_EACH (entry, policy_list(policy, KEY_OWNER_CHECKED_FILES))
        find_copies(survey, entry);
    FOR_EACH (agent, &policy->agents)
        for (size_t i = 0; agent->active && i < agent->values[KEY_AGENT_SYSTEM_FILES].count; i++)
            find_system_file(survey, agent, &agent->values[KEY_AGENT_SYSTEM_FILES].items[i]);
}
