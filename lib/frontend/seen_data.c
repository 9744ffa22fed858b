#include "frontend/seen_data.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>

#include "base/files.h"
#include "base/path.h"

typedef struct {
    const Plan *plan;
    const Restriction *data;
    const PathMap *paths;
    Strings names; /* of the data: without symlinks, and under each other mount of it */
} Search;

static void find_names(Search *search)
{
    AUTO_STRINGS Strings matches = path_matches(search->paths, search->data->name, true);
    FOR_EACH (match, &matches) {
        AUTO_FREE char *real = resolve_path(search->paths, *match);
        AUTO_STRINGS Strings aliases = mount_aliases(&search->paths->mounts, real);
        strings_add_once(&search->names, real);
        strings_add_all(&search->names, aliases.items);
    }
}

/* The pattern is tried as well, since its matches cannot be listed in a directory that may only be entered. */
static bool is_in_data(const Search *search, const char *real)
{
    return within_any(real, &search->names) || fnmatch(search->data->name, real, FNM_LEADING_DIR | FNM_PATHNAME) == 0;
}

static bool shows_host(const Verdict *verdict)
{
    return verdict_is_shown(verdict) && verdict->rule->kind != RULE_OWN && verdict->rule->kind != RULE_FILE;
}

static char *through(const char *path, const Rule *rule)
{
    AUTO_FREE char *why = rule_text(rule);
    return format("the jail can see %s, through %s", path, why);
}

static char *by_view(const Search *search)
{
    const View *view = &search->plan->view;
    FOR_EACH (name, &search->names) {
        const Verdict verdict = view_verdict(view, *name);
        if (shows_host(&verdict))
            return through(*name, verdict.rule);
    }
    FOR_EACH (verdict, &view->verdicts)
        if (shows_host(verdict) && is_in_data(search, verdict->path))
            return through(verdict->path, verdict->rule);
    return NULL;
}

static bool comes_from_data(const Search *search, const char *path)
{
    AUTO_FREE char *real = path ? resolve_path(search->paths, path) : NULL;
    if (real)
        FOR_EACH (name, &search->names)
            if (path_within(*name, real))
                return true;
    return real && is_in_data(search, real);
}

/* A directory of ours may lie in the data, and the copy of a settings file may be read through a link to it. */
static char *by_copy(const Search *search)
{
    const Plan *plan = search->plan;
    FOR_EACH (rule, &plan->view.rules.list) {
        const bool is_copy = rule->kind == RULE_FILE || rule->kind == RULE_COVER;
        const char *source = rule->kind == RULE_OWN ? rule->source : is_copy ? rule->path : NULL;
        if (comes_from_data(search, source))
            return through(source, rule);
    }
    const char *const files[] = {policy_text(plan->policy, KEY_SANDBOX_NOTE), plan->survey->request.env_file,
                                 plan->survey->request.draft_tree};
    for (size_t i = 0; i < COUNT(files); i++)
        if (comes_from_data(search, files[i]))
            return format("the jail is given what is in %s", files[i]);
    return NULL;
}

static char *by_descriptor(const Search *search)
{
    AUTO_STRINGS Strings numbers = {0};
    if (!search->plan->survey->request.env_is_ours)
        return NULL;
    if (!list_dir(AT_FDCWD, "/proc/self/fd", &numbers))
        die_errno("cannot list the open files in /proc/self/fd");
    FOR_EACH (number, &numbers) {
        uint64_t fd;
        if (!parse_unsigned(*number, INT_MAX, &fd) || fcntl((int)fd, F_GETFD) != 0 ||
            (fcntl((int)fd, F_GETFL) & O_ACCMODE) == O_WRONLY)
            continue;
        AUTO_FREE char *link = fd_link((int)fd);
        AUTO_FREE char *path = read_link(AT_FDCWD, link);
        if (path && *path == '/' && comes_from_data(search, path))
            return format("the command inherits %s as descriptor %s", path, *number);
    }
    return NULL;
}

static bool is_hidden_whole(const Search *search)
{
    bool hidden = search->names.count;
    FOR_EACH (name, &search->names) {
        const Verdict verdict = view_verdict(&search->plan->view, *name);
        hidden &= verdict.rule && rule_hides(verdict.rule);
    }
    return hidden;
}

/* A plain path that exists here has been judged with the view. */
static bool may_differ_on_node(KeyId key, const Entry *grant)
{
    return *grant->text == '/' && grant->origin.layer >= LAYER_ADMIN &&
           (key == KEY_JOB_WRITABLE_PATHS || path_has_glob(grant->text) || !exists(grant->text));
}

/* A job's output comes back to the jail that submitted it, so what a grant may show on a node counts here already. */
static char *by_job(const Search *search)
{
    static const KeyId grants[] = {KEY_READONLY_MOUNTS, KEY_HOME_READONLY, KEY_HOME_WRITABLE, KEY_EXTRA_WRITABLE_PATHS,
                                   KEY_JOB_WRITABLE_PATHS};
    const Plan *plan = search->plan;
    if (!plan->extras.offers_slurm || !plan->survey->slurm.has_sbatch || is_hidden_whole(search))
        return NULL;
    for (size_t i = 0; i < COUNT(grants); i++)
        FOR_EACH (grant, policy_list(plan->policy, grants[i]))
            if (may_differ_on_node(grants[i], grant) && data_meets(search->data, grant->text))
                return format("its jobs can see it, through %s (%s)", keys[grants[i]].name, origin_text(grant->origin));
    return NULL;
}

char *how_data_is_seen(const Plan *plan, const PathMap *paths, const Restriction *data)
{
    static char *(*const ways[])(const Search *) = {by_view, by_copy, by_descriptor, by_job};
    Search search = {plan, data, paths, {0}};
    char *how = NULL;
    find_names(&search);
    for (size_t i = 0; i < COUNT(ways) && !how; i++)
        how = ways[i](&search);
    strings_free(&search.names);
    return how;
}
