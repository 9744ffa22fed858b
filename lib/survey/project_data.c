/*
 * AGENT_PER_PROJECT names directories in which an agent keeps every project's transcripts. This finds the entries there
 * that belong to this project. A jail can write the agent's state, so their names are worked out from the project's
 * path, never read from an index that is kept there.
 */
#include <ctype.h>
#include <string.h>

#include "base/path.h"
#include "survey/steps.h"

/* Agents shorten longer names, each in its own way. */
enum { NAME_LENGTH_MAX = 200, NAMESAKES_MAX = 1000 };

/* As JavaScript replaces them: one dash for each UTF-16 unit. */
static char *with_dashes(const char *dir)
{
    Buf name = {0};
    for (const char *at = dir; *at;) {
        const size_t length = utf8_length(at);
        if (length == 1 && isalnum((unsigned char)*at))
            buf_add(&name, at, 1);
        else
            buf_text(&name, length == 4 ? "--" : "-");
        at += length ? length : 1;
    }
    return buf_take(&name);
}

static char *with_flat_separators(const char *dir)
{
    char *name = xstrdup(dir);
    for (char *at = name; (at = strpbrk(at, "/\\:"));)
        *at = '-';
    return name;
}

static char *slug_of(const char *dir)
{
    AUTO_FREE char *dashed = with_dashes(path_name(dir));
    for (char *at = dashed; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    AUTO_STRINGS Strings words = split(dashed, "-");
    return words.count ? strings_join(&words, "-") : xstrdup("project");
}

typedef struct {
    Survey *survey;
    const Policy *policy;
    ProjectData *data;
    const char *pattern;
} Search;

/* The entries of AGENT_AUTORUN that use the placeholder, such as a project's memory. Gives whether there is one. */
static bool report_changes(const Search *search, const char *placeholder, const char *name)
{
    bool is_reported = false;
    FOR_EACH (entry, &search->data->agent->values[KEY_AGENT_AUTORUN]) {
        Guarded file;
        if (!strstr(entry->text, placeholder) || !guarded_parse(entry->text, &file) || file.kind != GUARDED_REPORT)
            continue;
        AUTO_FREE char *pattern = policy_expand(search->policy, file.path);
        AUTO_FREE char *path = pattern && *pattern == '/' ? replaced(pattern, placeholder, name) : NULL;
        if (path)
            add_autorun(search->survey, (Guarded){.path = path, .kind = GUARDED_REPORT}, entry->origin);
        is_reported |= path != NULL;
    }
    return is_reported;
}

static void share(const Search *search, const char *dir)
{
    strings_add(&search->data->shared, dir);
    view_look_up(&search->survey->paths, dir);
}

static void share_named(const Search *search, const char *dir)
{
    const bool dashes = strstr(search->pattern, "{dashes}");
    const char *placeholder = dashes ? "{dashes}" : "{flat}";
    AUTO_FREE char *name = dashes ? with_dashes(dir) : with_flat_separators(dir);
    AUTO_FREE char *path = replaced(search->pattern, placeholder, name);
    if (strlen(name) > NAME_LENGTH_MAX)
        return;
    share(search, path);
    report_changes(search, placeholder, name);
}

static bool names_owner(const Survey *survey, const char *marker, const char *dir)
{
    AUTO_FREE char *text = read_unplanted(&survey->paths, marker);
    AUTO_FREE char *owner = text ? trimmed(text, strlen(text)) : NULL;
    return owner && equal(owner, dir);
}

static bool is_taken_by_this_launch(const Survey *survey, const char *marker, const char *dir)
{
    FOR_EACH (data, &survey->agents.project_data)
        FOR_EACH (file, &data->markers)
            if (equal(file->path, marker) && !equal(file->content, dir))
                return true;
    return false;
}

/* Whether the slug is free, or already this directory's, in each of the agent's directories that use slugs. */
static bool may_take(const Search *search, const char *slug, const char *dir)
{
    const Survey *survey = search->survey;
    FOR_EACH (entry, &search->data->agent->values[KEY_AGENT_PER_PROJECT]) {
        if (!strstr(entry->text, "{slug}"))
            continue;
        AUTO_FREE char *marker = replaced(entry->text, "{slug}", slug);
        AUTO_FREE char *holder = path_parent(marker);
        if (path_own_type(&survey->paths, holder) ? !names_owner(survey, marker, dir)
                                                  : is_taken_by_this_launch(survey, marker, dir))
            return false;
    }
    return true;
}

static void share_marked(const Search *search, const char *dir)
{
    AUTO_FREE char *base = slug_of(dir);
    for (unsigned number = 0; number < NAMESAKES_MAX && strlen(base) <= NAME_LENGTH_MAX; number++) {
        AUTO_FREE char *slug = number ? format("%s-%u", base, number) : xstrdup(base);
        if (!may_take(search, slug, dir))
            continue;
        const char *marker = replaced(search->pattern, "{slug}", slug);
        AUTO_FREE char *holder = path_parent(marker);
        share(search, holder);
        view_look_up(&search->survey->paths, marker);
        PUSH(&search->data->markers, (NewFile){marker, dir});
        report_changes(search, "{slug}", slug);
        return;
    }
}

static void find_existing(const Search *search)
{
    const PathMap *paths = &search->survey->paths;
    FOR_EACH (name, &path_ask(paths, PATH_NAMES, search->data->dir.text)->found) {
        AUTO_FREE char *path = path_join(search->data->dir.text, *name);
        if (**name == '.')
            continue;
        strings_add(&search->data->existing, path);
        view_look_up(paths, path);
        search->data->existing_are_reported = report_changes(search, "{existing}", *name);
    }
}

void survey_project_data(Survey *survey, const Policy *policy, const Agent *agent, const Entry *entry)
{
    const char *pattern = entry->text;
    AUTO_FREE char *above = path_parent(pattern);
    const bool marked = equal(path_name(above), "{slug}");
    const bool existing = equal(path_name(pattern), "{existing}");
    const bool named = existing || strstr(path_name(pattern), "{dashes}") || strstr(path_name(pattern), "{flat}");
    if (!marked && !named && strchr(path_name(pattern), '{'))
        die("%s: end the path with {dashes}, {flat}, {existing} or {slug}/MARKER, or with no braces",
            origin_text(entry->origin));
    const char *parent = marked ? path_parent(above) : xstrdup(named ? above : pattern);
    view_look_up(&survey->paths, parent);
    PUSH(&survey->agents.project_data, (ProjectData){.agent = agent, .dir = {parent, entry->origin}});
    if (!marked && !named)
        return;
    const Search search = {survey, policy, &survey->agents.project_data.items[survey->agents.project_data.count - 1],
                           pattern};
    if (existing) {
        find_existing(&search);
        return;
    }
    (marked ? share_marked : share_named)(&search, policy->project);
    /* A job's directory is chosen by a jail, so it does not count. */
    if (survey->request.env_is_ours && path_beneath(survey->request.dir, policy->project))
        (marked ? share_marked : share_named)(&search, survey->request.dir);
}
