/* Host paths that reach the jail under another name, such as the note. The admin's blocks hold for them as for mounts.
 */
#include "plan/parts.h"
#include "view/claims.h"

void plan_note_use(Plan *plan, const char *why, const Entry *entry, Access access)
{
    if (entry_is_users(entry))
        PUSH(&plan->uses, (PathUse){why, *entry, access});
}

/* A key that the broker uses stays outside, which is all that SECRET_PATHS asks. */
static bool objects(const Rule *rule, const PathUse *use)
{
    return rule && rule->origin.layer == LAYER_ADMIN && (use->access != ACCESS_MASKED || rule->kind != RULE_SECRET);
}

void plan_check_uses(const Plan *plan)
{
    FOR_EACH (use, &plan->uses) {
        AUTO_RESOLVED Resolved found = resolve(use->entry.text);
        const Rule *rule = view_forbids(&plan->view, found.path, use->access);
        if (objects(rule, use))
            die("%s (%s) cannot use %s, because the admin's %s covers it; name a path elsewhere", use->why,
                origin_text(use->entry.origin), use->entry.text, rule_text(rule));
    }
}
