/* Questions about a view that has been built. */
#include "view/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"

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

Verdict view_lookup(const View *view, const PathMap *paths, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(paths, path);
    return view_verdict(view, found.path);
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
    return verdict->access == ACCESS_WRITE ||
           (verdict->access == ACCESS_PRIVATE && (verdict->rule->kind == RULE_OWN || verdict->rule->copy));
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

void verdict_add(View *view, Verdict verdict)
{
    size_t at = 0;
    while (at < view->verdicts.count && path_compare(view->verdicts.items[at].path, verdict.path) < 0)
        at++;
    if (at < view->verdicts.count && equal(view->verdicts.items[at].path, verdict.path))
        return;
    PUSH(&view->verdicts, verdict);
    Verdict *place = view->verdicts.items + at;
    memmove(place + 1, place, (view->verdicts.count - 1 - at) * sizeof *place);
    *place = verdict;
}

bool verdict_offers_sockets(const Verdict *verdict)
{
    const Rule *rule = verdict->rule;
    return verdict->access != ACCESS_ABSENT && rule && !rule->automatic &&
           (rule->offers_sockets || rule->kind == RULE_OWN || rule->kind == RULE_SCRATCH);
}

const char *access_text(Access access)
{
    static const char *const texts[] = {[ACCESS_ABSENT] = "not visible",
                                        [ACCESS_MASKED] = "hidden",
                                        [ACCESS_READ] = "read-only",
                                        [ACCESS_PRIVATE] = "private to the jail",
                                        [ACCESS_WRITE] = "writable"};
    return texts[access];
}

bool op_shuts_out_mounts(const Op *op)
{
    const Rule *rule = op->rule;
    return op->kind == OP_BIND_READ && op->from_host &&
           (rule->origin.layer > LAYER_ADMIN || rule->kind != RULE_READ || rule->is_wide);
}

bool op_is_followed(const Op *op)
{
    return op->access == ACCESS_MASKED && op->rule && op->rule->free_below;
}

bool op_is_script(const Op *op)
{
    return op->kind == OP_FILE && starts_with(op->source, "#!");
}
