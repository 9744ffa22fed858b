/* Texts of ours that stand in for a host file, and must not show the jail what it would not see anyway. */
#include "plan/parts.h"

static bool is_copy(const Rule *rule)
{
    return rule->kind == RULE_FILE && rule->content && !rule->is_link;
}

static const Rule *rule_at(const Rules *rules, const char *real, bool (*is_wanted)(const Rule *))
{
    FOR_EACH (rule, &rules->list) {
        AUTO_FREE char *other = is_wanted(rule) ? resolve_path(rules->paths, rule->path) : NULL;
        if (other && equal(other, real))
            return rule;
    }
    return NULL;
}

/*
 * A link's target may have a rule of its own. A cover would outrank its block, find nothing under its grant, and bring
 * back the secrets that its copy lacks.
 */
void cover_if_shown(Rules *rules, const char *path, const char *content, const char *added, const char *why)
{
    AUTO_FREE char *real = resolve_path(rules->paths, path);
    const bool is_linked = !equal(real, path);
    if (is_linked && rule_at(rules, real, rule_hides))
        return;
    const Rule *copy = is_linked ? rule_at(rules, real, is_copy) : NULL;
    const RuleKind kind = copy || (is_linked && rule_at(rules, real, rule_grants)) ? RULE_FILE : RULE_COVER;
    const char *text = format("%s%s", copy ? copy->content : content, added);
    add_rule(rules, (Rule){.kind = kind, .path = path, .content = text, .why = why});
}
