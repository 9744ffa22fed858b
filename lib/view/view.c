/* Adding rules to a view, and asking a settled one. */
#include "view/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "view/claims.h"

void view_add(View *view, Rule rule)
{
    rule.path = xstrdup(rule.path);
    if (!rule.origin.file)
        rule.origin = (Origin)BUILT_IN;
    PUSH(&view->rules, rule);
}

void view_rule(View *view, RuleKind kind, const char *path, const char *why)
{
    view_add(view,
             (Rule){.kind = kind, .path = path, .why = why, .automatic = kind == RULE_READ || kind == RULE_WRITE});
}

void view_cover(View *view, const char *path, const char *source, const char *why)
{
    view_add(view, (Rule){.kind = RULE_COVER, .path = path, .source = xstrdup(source), .why = why});
}

void view_file(View *view, const char *path, const char *content, const char *why)
{
    view_add(view, (Rule){.kind = RULE_FILE, .path = path, .content = xstrdup(content), .why = why});
}

void view_mark(View *view, size_t first, PromiseId promise)
{
    for (Rule *rule = view->rules.items + first; rule < view->rules.items + view->rules.count; rule++)
        if (!rule_grants(rule) && !(rule->binding && rule_hides(rule)))
            rule->promise = promise;
}

void view_make_dir(View *view, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    if (found.problem && !view_planted_link(view, &found))
        strings_add_once(&view->new_dirs, found.path);
}

bool view_make_file(View *view, const char *path, const char *content)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    if (!found.problem || view_planted_link(view, &found))
        return false;
    PUSH(&view->new_files, (NewFile){take_pointer(&found.path), content});
    return true;
}

static int by_path(const void *path, const void *verdict)
{
    return path_compare(path, ((const Verdict *)verdict)->path);
}

Verdict view_verdict(const View *view, const char *path)
{
    AUTO_FREE char *at = xstrdup(path);
    for (char *end = at + strlen(at); end && end > at && view->verdicts.count; end = strrchr(at, '/')) {
        *end = '\0';
        const Verdict *found = bsearch(at, view->verdicts.items, view->verdicts.count, sizeof *found, by_path);
        if (found)
            return *found;
    }
    return (Verdict){"/", ACCESS_ABSENT, NULL};
}

Verdict view_lookup(const View *view, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    return view_verdict(view, found.path);
}

const char *view_planted_link(const View *view, const Resolved *path)
{
    return link_beneath(path, &view->tainted);
}

Taint view_tainted(const View *view, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    if (within_any(found.path, &view->tainted) || view_planted_link(view, &found))
        return TAINTED;
    const Strings *open = &view->tainted_for_now;
    return within_any(found.path, open) || link_beneath(&found, open) ? TAINTED_FOR_NOW : UNTAINTED;
}

const Rule *view_forbids(const View *view, const char *path, Access wanted)
{
    const Rule *found = NULL;
    FOR_EACH (firm, &view->firm)
        if ((wanted == ACCESS_WRITE || rule_hides(firm->rule)) && path_within(path, firm->path) &&
            (!found || (firm->rule->origin.layer == LAYER_ADMIN && found->origin.layer != LAYER_ADMIN)))
            found = firm->rule;
    return found;
}

bool verdict_is_writable(const Verdict *verdict)
{
    return verdict->access == ACCESS_WRITE || (verdict->access == ACCESS_PRIVATE && verdict->rule->kind == RULE_OWN);
}

bool verdict_is_shown(const Verdict *verdict)
{
    return verdict->access == ACCESS_READ || verdict_is_writable(verdict);
}

Verdict verdict_above(const View *view, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return view_verdict(view, parent);
}

bool rule_is_from(const Rule *rule, KeyId key)
{
    return equal(rule->why, keys[key].name);
}

bool op_shuts_out_mounts(const Op *op)
{
    const Rule *rule = op->rule;
    return op->kind == OP_BIND_READ && op->from_host &&
           (rule->origin.layer > LAYER_ADMIN || rule->kind != RULE_READ || rule_is_from(rule, KEY_FILESYSTEM_MODE) ||
            rule_is_from(rule, KEY_HOME_ACCESS));
}
