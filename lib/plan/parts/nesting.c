/*
 * The kernel keeps a mount point from being renamed only in its own mount namespace. A jail that may make another can
 * rename a masked file from there, and the next launch would not find it under its rule. So nesting is switched off if
 * a protected path lies in a writable tree, unless its file is followed by identity.
 */
#include <inttypes.h>

#include "base/path.h"
#include "plan/parts.h"

/* Whose protection would be lost, from the least serious on. */
typedef enum { RISK_NONE, RISK_USERS, RISK_BEYOND_THE_USER, RISK_ADMINS } RiskRank;

typedef struct {
    RiskRank rank;
    const char *path;
    const Rule *rule;
} Risk;

bool can_make_namespaces(const Policy *policy)
{
    return policy_bool(policy, KEY_NESTED_SANDBOXES) || policy_choice(policy, KEY_SECCOMP) == SECCOMP_LEVEL_OFF;
}

bool is_in_writable_tree(const View *view, const char *path)
{
    FOR_EACH (op, &view->ops)
        if (op->kind == OP_BIND_WRITE && op->from_host && path_beneath(path, op->path))
            return true;
    return false;
}

/* What the guard protects is no risk, as it is compared after the run. */
static RiskRank rank_of(const Rule *rule)
{
    if (rule->kind == RULE_PROTECT || rule->promise == PROMISE_HOOKS || rule->free_below)
        return RISK_NONE;
    if (rule->origin.layer == LAYER_ADMIN)
        return RISK_ADMINS;
    return rule->binding || rule->kind == RULE_DENY ? RISK_BEYOND_THE_USER : RISK_USERS;
}

static void weigh(const Policy *policy, const View *view, const Watch *watch, Risk *worst)
{
    if (!watch->cover && rank_of(watch->rule) > worst->rank && can_make_namespaces(policy) &&
        is_in_writable_tree(view, watch->path) && path_own_type(view->rules.paths, watch->path))
        *worst = (Risk){rank_of(watch->rule), watch->path, watch->rule};
}

/* Denials and binding blocks are checked too. They may have no watch, but a rename would still move their paths. */
static Risk worst_risk(const Policy *policy, const View *view)
{
    Risk worst = {0};
    FOR_EACH (watch, &view->watches)
        weigh(policy, view, watch, &worst);
    FOR_EACH (firm, &view->firm)
        weigh(policy, view, firm, &worst);
    return worst;
}

/* The agents' profiles then turn their own sandboxes off. */
static const Policy *without_nesting(const Policy *policy, const char *why)
{
    Policy *flat = xmalloc(sizeof *flat);
    *flat = *policy;
    flat->values[KEY_NESTED_SANDBOXES] = (Entries){0};
    PUSH(&flat->values[KEY_NESTED_SANDBOXES], (Entry){"false", {LAYER_SHIPPED, why, 0}});
    return flat;
}

/* Asks the rule engine what would be at risk with nesting on. Nothing of that trial goes into the Plan. */
static Risk risk_of_nesting(const Policy *asked, const Survey *survey)
{
    Notices unused = {0};
    const Rules rules = access_rules(asked, survey, &unused);
    const View view = view_build(&rules, &unused.warnings);
    return worst_risk(asked, &view);
}

const Policy *choose_nesting(const Policy *asked, const Survey *survey, Notices *notices)
{
    if (!survey->backend->has_user_namespace)
        return without_nesting(asked, survey->backend->name);
    /* With SECCOMP off nothing can forbid nesting. check_renames deals with that. */
    if (!policy_bool(asked, KEY_NESTED_SANDBOXES) || policy_choice(asked, KEY_SECCOMP) == SECCOMP_LEVEL_OFF)
        return asked;
    const Risk risk = risk_of_nesting(asked, survey);
    const bool is_users_choice = policy_entry(asked, KEY_NESTED_SANDBOXES)->origin.layer > LAYER_ADMIN;
    if (!risk.rank || (is_users_choice && risk.rank == RISK_USERS))
        return asked;
    AUTO_FREE char *topic = format("nesting.%016" PRIx64, hash_text(HASH_START, risk.path));
    if (is_first_time(survey, notices, topic))
        notice(notices,
               "NESTED_SANDBOXES is off to protect %s, which a nested sandbox could rename. An agent's own sandbox "
               "cannot run without it. This is said only once.",
               risk.path);
    return without_nesting(
        asked, format("to protect %s; for a file of your own, --set NESTED_SANDBOXES=true turns it on", risk.path));
}

void check_renames(const Policy *policy, const Survey *survey, const View *view, Notices *notices)
{
    const Risk risk =
        survey->backend->has_user_namespace && can_make_namespaces(policy) ? worst_risk(policy, view) : (Risk){0};
    if (risk.rank == RISK_ADMINS)
        die("with SECCOMP off the jail could rename %s, which %s protects; turn it on", risk.path,
            rule_text(risk.rule));
    if (risk.rank)
        notice(notices,
               "from a namespace of its own the jail could rename %s, which is then not protected in later runs",
               risk.path);
}
