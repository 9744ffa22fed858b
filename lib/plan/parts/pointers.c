/* Shows what the user's and root's pointers lead to, and says which hooks and settings cannot work inside. */
#include <string.h>

#include "base/path.h"
#include "plan/parts.h"

static bool is_blocked(const Rules *rules, const char *path)
{
    FOR_EACH (rule, &rules->list)
        if (rule->kind == RULE_HIDE && path_within(path, rule->path))
            return true;
    return false;
}

/* Every rule is automatic, so the rule engine drops it beneath any block or secret. */
static Rule pointed_rule(const Survey *survey, const Finding *pointed, const char *holder)
{
    const char *content = pointed->text + strlen(holder) + (pointed->text[strlen(holder)] != '\0');
    Rule rule = {
        .kind = RULE_READ, .path = pointed->subject, .why = format("a pointer in %s", holder), .automatic = true};
    /* Without remapping, a copy could be found only through ~, and not by the file's full path. */
    if (pointed->number == SHOW_ITSELF || (pointed->number == SHOW_COPY && !survey->backend->can_remap))
        return rule;
    if (pointed->number == SHOW_NOTHING)
        return (Rule){.kind = RULE_SECRET, .path = pointed->subject, .why = "PROJECT_SECRETS"};
    rule.kind = pointed->number == SHOW_SCRATCH ? RULE_SCRATCH : RULE_FILE;
    rule.content = content;
    rule.filters = pointed->number == SHOW_CLEANED;
    return rule;
}

void add_pointed(const Survey *survey, Rules *rules)
{
    rules->links = survey->pointers.usual_links;
    FOR_EACH (pointed, &survey->found[FINDING_POINTED]) {
        AUTO_FREE char *holder = xstrndup(pointed->text, strcspn(pointed->text, "\n"));
        if ((*holder != '/' || !is_blocked(rules, holder)) &&
            (pointed->number != SHOW_SCRATCH || survey->backend->can_remap))
            add_rule(rules, pointed_rule(survey, pointed, holder));
    }
}

static char *remedy(const Policy *policy, const Finding *needed, const char *holder, const Verdict *verdict)
{
    const char *path = needed->subject;
    AUTO_FREE char *rule = verdict->rule && rule_hides(verdict->rule) ? rule_text(verdict->rule) : NULL;
    if (rule && verdict->rule->binding)
        return format("%s hides it. Keep it elsewhere, or ask your admin", rule);
    if (rule)
        return format("%s hides it. Keep it elsewhere, or show it with --ro %s", rule, path);
    if (!policy_uses_own_setup(policy))
        return format("this jail follows none of your pointers. Show it with --ro %s", path);
    if (needed->number == NEED_PLANTED)
        return format(
            "a jail or a repository could have put that there. If it is your own, run `agent-sandbox-ctl trust "
            "%s`, or start with --ro %s",
            holder, path);
    return format("it is not shown unless you ask. Start with --ro %s", path);
}

static bool is_cleaned_script(const Survey *survey, const char *path)
{
    FOR_EACH (pointed, &survey->found[FINDING_POINTED])
        if (pointed->number == SHOW_CLEANED_SCRIPT && equal(pointed->subject, path))
            return true;
    return false;
}

static void warn_if_missing(const Policy *policy, const Survey *survey, const View *view, const Finding *needed,
                            Notices *notices)
{
    const Verdict verdict = view_lookup(view, &survey->paths, needed->subject);
    const int length = (int)strcspn(needed->text, "\n");
    const char *holder = needed->text + length + (needed->text[length] != '\0');
    const bool is_copy = verdict.rule && verdict.rule->kind == RULE_FILE && verdict.rule->automatic;
    if (verdict_is_shown(&verdict) && verdict.access != ACCESS_PRIVATE && !is_copy)
        return;
    if ((verdict.access == ACCESS_PRIVATE && equal(verdict.path, needed->subject)) ||
        (needed->number == NEED_LISTING && survey->backend->can_mask))
        return;
    AUTO_FREE char *fix = remedy(policy, needed, holder, &verdict);
    if (!is_copy)
        notice(notices, "%.*s %s and will not work inside: %s", length, needed->text, needed->subject, fix);
    else if (verdict.access != ACCESS_READ)
        notice(
            notices,
            "%.*s %s and may not work inside: that file seems to hold a secret, and %s cannot put a copy without it in "
            "its place. Move the secret, or start with --ro %s",
            length, needed->text, needed->subject, survey->backend->name, needed->subject);
    else if (is_cleaned_script(survey, needed->subject))
        notice(notices,
               "%.*s %s and may not work inside: the jail gets a copy without what seems to be a secret. If it needs "
               "that, start with --ro %s",
               length, needed->text, needed->subject, needed->subject);
}

/* Without remapping, a copy can stand only in the temporary home. */
static void warn_if_withheld(const Survey *survey, const View *view, const Finding *cleaned, Notices *notices)
{
    AUTO_FREE char *real = resolve_path(&survey->paths, cleaned->subject);
    FOR_EACH (op, &view->ops)
        if (op->rule && op->rule->filters && !op->in_own_dir && *op->source && equal(op->path, real))
            notice(
                notices,
                "%s is hidden, as it seems to hold a secret and %s cannot put a copy without that in its place. Move "
                "the secret, or start with --ro %s",
                real, survey->backend->name, real);
}

static bool reaches_host_port(const Policy *policy, const NetworkPlan *network, uint32_t port)
{
    AUTO_FREE char *number = format("%u", port);
    FOR_EACH (entry, policy_list(policy, KEY_HOST_PORTS))
        if (strstr(entry->text, number))
            return true;
    return network->mode == NETWORK_OPEN;
}

void warn_of_unfollowed(const Policy *policy, const Survey *survey, const NetworkPlan *network, const View *view,
                        Notices *notices)
{
    FOR_EACH (needed, &survey->found[FINDING_NEEDED])
        warn_if_missing(policy, survey, view, needed, notices);
    FOR_EACH (pointed, &survey->found[FINDING_POINTED])
        if (pointed->number == SHOW_CLEANED && !survey->backend->can_remap)
            warn_if_withheld(survey, view, pointed, notices);
    FOR_EACH (needed, &survey->found[FINDING_NEEDED_PORT])
        if (!reaches_host_port(policy, network, needed->number))
            notice(notices, "%s this host's port %u and will not work inside; start with --host-port %u", needed->text,
                   needed->number, needed->number);
}
