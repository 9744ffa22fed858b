/*
 * Directories in which an agent keeps every project's transcripts. The project gets a lasting directory of its own in
 * their place, and in it the host's entries for this project. A jail can write the agent's state, so those are named
 * from the project's path, never from an index kept there.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "plan/agents.h"
#include "plan/git.h"
#include "plan/parts.h"

#define WHY "an agent's data for this project"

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

/* The entries of AGENT_AUTORUN that use the placeholder, such as a project's memory. */
static void report_changes(Plan *plan, const Agent *agent, const char *placeholder, const char *name)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_AUTORUN]) {
        if (!starts_with(entry->text, "report:") || !strstr(entry->text, placeholder))
            continue;
        AUTO_FREE char *pattern = policy_expand(plan->policy, entry->text + strlen("report:"));
        AUTO_FREE char *path = pattern && *pattern == '/' ? replaced(pattern, placeholder, name) : NULL;
        if (path)
            plan_guard_path(plan, path, GUARDED_REPORT, entry->origin);
    }
}

static void share(Plan *plan, const char *dir)
{
    view_make_dir(&plan->view, dir);
    view_rule(&plan->view, RULE_WRITE, dir, WHY);
}

static void share_named(Plan *plan, const Agent *agent, const char *pattern, const char *dir)
{
    const bool dashes = strstr(pattern, "{dashes}");
    const char *placeholder = dashes ? "{dashes}" : "{flat}";
    AUTO_FREE char *name = dashes ? with_dashes(dir) : with_flat_separators(dir);
    AUTO_FREE char *path = replaced(pattern, placeholder, name);
    if (strlen(name) > NAME_LENGTH_MAX)
        return;
    share(plan, path);
    report_changes(plan, agent, placeholder, name);
}

static bool names_owner(const Plan *plan, const char *marker, const char *dir)
{
    AUTO_FREE char *text = plan_read_file(plan, marker);
    AUTO_FREE char *owner = text ? trimmed(text, strlen(text)) : NULL;
    return owner && equal(owner, dir);
}

static bool to_be_made(const Plan *plan, const char *marker, const char *dir)
{
    FOR_EACH (file, &plan->view.new_files)
        if (equal(file->path, marker) && !equal(file->content, dir))
            return true;
    return false;
}

/* Whether the slug is free, or already this directory's, in each of the agent's directories that use slugs. */
static bool may_take(const Plan *plan, const Agent *agent, const char *slug, const char *dir)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_PER_PROJECT]) {
        if (!strstr(entry->text, "{slug}"))
            continue;
        AUTO_FREE char *marker = replaced(entry->text, "{slug}", slug);
        AUTO_FREE char *holder = path_parent(marker);
        if (exists(holder) ? !names_owner(plan, marker, dir) : to_be_made(plan, marker, dir))
            return false;
    }
    return true;
}

/* The marker is read-only inside, so that no jail can offer its directory to another project. */
static void share_marked(Plan *plan, const Agent *agent, const char *pattern, const char *dir)
{
    AUTO_FREE char *base = slug_of(dir);
    for (unsigned number = 0; number < NAMESAKES_MAX && strlen(base) <= NAME_LENGTH_MAX; number++) {
        AUTO_FREE char *slug = number ? format("%s-%u", base, number) : xstrdup(base);
        if (!may_take(plan, agent, slug, dir))
            continue;
        AUTO_FREE char *marker = replaced(pattern, "{slug}", slug);
        AUTO_FREE char *holder = path_parent(marker);
        share(plan, holder);
        view_make_file(&plan->view, marker, dir);
        view_rule(&plan->view, RULE_PROTECT, marker, WHY);
        report_changes(plan, agent, "{slug}", slug);
        return;
    }
}

static void stand_in(Plan *plan, const Agent *agent, const char *parent, Origin origin)
{
    AUTO_FREE char *state = project_state_dir(plan->policy->project);
    const char *source = format("%s/agents/%s/%s-%08" PRIx32, state, agent->name, path_name(parent),
                                (uint32_t)hash_text(HASH_START, parent));
    view_make_dir(&plan->view, parent);
    view_add(&plan->view, (Rule){.kind = RULE_OWN,
                                 .path = parent,
                                 .source = source,
                                 .writable = true,
                                 .origin = origin,
                                 .why = "AGENT_PER_PROJECT"});
}

void plan_per_project(Plan *plan, const Agent *agent, const Entry *entry)
{
    const char *pattern = entry->text;
    AUTO_FREE char *above = path_parent(pattern);
    const bool marked = equal(path_name(above), "{slug}");
    const bool named = strstr(path_name(pattern), "{dashes}") || strstr(path_name(pattern), "{flat}");
    if (!marked && !named && strchr(path_name(pattern), '{'))
        die("%s: end the path with {dashes}, {flat} or {slug}/MARKER, or with no braces", origin_text(entry->origin));
    AUTO_FREE char *parent = marked ? path_parent(above) : xstrdup(named ? above : pattern);
    stand_in(plan, agent, parent, entry->origin);
    const char *project = plan->policy->project;
    /* A job's directory is the jail's to choose. */
    const bool below = plan->request.env_is_ours && path_beneath(plan->dir, project);
    for (const char *const *dir = (const char *const[]){project, below ? plan->dir : NULL, NULL}; *dir; dir++) {
        if (marked)
            share_marked(plan, agent, pattern, *dir);
        else if (named)
            share_named(plan, agent, pattern, *dir);
    }
}
