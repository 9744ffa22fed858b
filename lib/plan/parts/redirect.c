/*
 * With firejail and Landlock, a kept directory or a copy of settings is not at its usual path. Tools that go by HOME
 * find it through a link, but a variable such as CARGO_HOME or PATH still has the usual path, and is redirected.
 * So are the links that lead out of a kept directory.
 */
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "plan/parts.h"

static bool is_own_dir(const Op *op)
{
    return op->rule && op->rule->kind == RULE_OWN && !op->from_host && op->access == ACCESS_PRIVATE;
}

/* The deepest directory of ours that the path is in, unless something of the host's shows there. */
static const Op *own_dir_around(const View *view, const char *real)
{
    const Op *dir = NULL;
    FOR_EACH (op, &view->ops)
        if (op->kind != OP_FILE && path_within(real, op->path))
            dir = is_own_dir(op) ? op : NULL;
    return dir;
}

static bool leads_to_ours(const View *view, const char *real)
{
    FOR_EACH (op, &view->ops)
        if ((is_own_dir(op) || op->kind == OP_FILE) && path_within(op->path, real))
            return true;
    return false;
}

/* A path can be right already: our directories are themselves beneath ~/.cache. */
static bool is_settled(const View *view, const char *real)
{
    const Verdict verdict = view_verdict(view, real);
    return verdict.access == ACCESS_PRIVATE || (verdict.rule && rule_hides(verdict.rule));
}

/* NULL if the path is right as it is. The temporary home is empty, so only what leads to something goes there. */
static char *redirected(const Survey *survey, const View *view, const char *path)
{
    AUTO_FREE char *real = *path == '/' ? resolve_path(view->rules.paths, path) : NULL;
    const Op *dir = real && !equal(real, survey->places.home) ? own_dir_around(view, real) : NULL;
    const bool is_lasting = dir && path_beneath(dir->source, survey->places.cache_dir);
    if (!dir || is_settled(view, real) ||
        !(is_lasting || (equal(dir->path, survey->places.home) && leads_to_ours(view, real))))
        return NULL;
    return equal(real, dir->path) ? xstrdup(dir->source) : path_join(dir->source, path_relative(real, dir->path));
}

/* PATH keeps the usual directory too, as the user's relative links in it work only from there. */
static char *redirected_list(const Survey *survey, const View *view, const char *list, bool keeps_usual)
{
    AUTO_BUF Buf out = {0};
    for (const char *start = list, *end = list; *end; start = end + 1) {
        end = strchrnul(start, ':');
        AUTO_FREE char *usual = xstrndup(start, (size_t)(end - start));
        AUTO_FREE char *ours = redirected(survey, view, usual);
        if (ours && keeps_usual && !strstr(list, ours))
            buf_format(&out, "%s:", ours);
        buf_format(&out, "%s%.1s", ours && !keeps_usual ? ours : usual, end);
    }
    return buf_take(&out);
}

void redirect_variables(const Survey *survey, const View *view, Environment *env)
{
    AUTO_STRINGS Strings variables = environment_list(env);
    FOR_EACH (variable, &variables) {
        AUTO_FREE char *name = env_name(*variable);
        const char *value = environment_get(env, name);
        AUTO_FREE char *changed = value ? redirected_list(survey, view, value, equal(name, "PATH")) : NULL;
        if (changed && !equal(changed, value))
            environment_set(env, name, changed);
    }
}

static const Op *copy_at(const View *view, const char *real)
{
    FOR_EACH (op, &view->ops)
        if (op->kind == OP_FILE && equal(op->path, real))
            return op;
    return NULL;
}

/* A link to settings, as into ~/dotfiles, becomes a copy itself: the other copy is in a home that ends with the run. */
static void redirect_link(const Survey *survey, const View *view, Op *link)
{
    AUTO_FREE char *real = resolve_path(view->rules.paths, link->path);
    const Op *copy = copy_at(view, real);
    if (copy) {
        link->kind = OP_FILE;
        link->source = copy->source;
        link->rule = copy->rule;
    } else if (*link->source == '/' || strstr(link->source, "..")) {
        const char *ours = redirected(survey, view, real);
        link->source = ours ? ours : take_pointer(&real);
    }
}

void redirect_links(const Survey *survey, View *view)
{
    FOR_EACH (op, &view->ops)
        if (op->kind == OP_SYMLINK && !op->rule && op->in_own_dir &&
            path_beneath(op->in_own_dir, survey->places.cache_dir))
            redirect_link(survey, view, op);
}
