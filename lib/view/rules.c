#include "view/rules.h"

void add_rule(Rules *rules, Rule rule)
{
    rule.path = xstrdup(rule.path);
    if (!rule.origin.file)
        rule.origin = (Origin)BUILT_IN;
    PUSH(&rules->list, rule);
}

void add_path(Rules *rules, RuleKind kind, const char *path, const char *why)
{
    add_rule(rules,
             (Rule){.kind = kind, .path = path, .why = why, .automatic = kind == RULE_READ || kind == RULE_WRITE});
}

void add_file(Rules *rules, const char *path, const char *content, const char *why)
{
    add_rule(rules, (Rule){.kind = RULE_FILE, .path = path, .content = xstrdup(content), .why = why});
}

void add_own_dir(Rules *rules, const char *path, const char *source, const char *why)
{
    add_rule(rules, (Rule){.kind = RULE_OWN, .path = path, .source = source, .why = why, .binding = true});
}

void mark_promise(Rules *rules, size_t first, PromiseId promise)
{
    for (Rule *rule = rules->list.items + first; rule < rules->list.items + rules->list.count; rule++)
        if (!rule_grants(rule) && !(rule->binding && rule_hides(rule)))
            rule->promise = promise;
}

/* The real path, if it is absent and no jail has chosen where it leads. */
static char *place_to_make(const Rules *rules, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(rules->paths, path);
    return found.problem && !planted_link(rules->paths, &found) ? take_pointer(&found.path) : NULL;
}

void want_dir(Rules *rules, const char *path)
{
    AUTO_FREE char *place = place_to_make(rules, path);
    if (place)
        strings_add_once(&rules->new_dirs, place);
}

void want_file(Rules *rules, const char *path, const char *content)
{
    const char *place = place_to_make(rules, path);
    if (place)
        PUSH(&rules->new_files, (NewFile){place, content});
}

bool rule_grants(const Rule *rule)
{
    return rule->kind == RULE_READ || rule->kind == RULE_WRITE;
}

bool rule_hides(const Rule *rule)
{
    return rule->kind == RULE_HIDE || rule->kind == RULE_SECRET;
}

char *rule_text(const Rule *rule)
{
    AUTO_FREE char *origin = origin_text(rule->origin);
    return format("%s (%s)", rule->why, origin);
}
