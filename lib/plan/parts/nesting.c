/*
 * The kernel keeps a mount point from being renamed only in its own mount namespace. A jail that may make another can
 * rename it from there, and so carry a file out from under its rule by the next launch.
 */
#include <inttypes.h>

#include "base/files.h"
#include "base/path.h"
#include "plan/backend.h"
#include "plan/parts.h"
#include "view/claims.h"

bool plan_can_move(const Plan *plan, const char *path)
{
    if (!policy_bool(plan->policy, KEY_NESTED_SANDBOXES) &&
        policy_choice(plan->policy, KEY_SECCOMP) != SECCOMP_LEVEL_OFF)
        return false;
    FOR_EACH (op, &plan->view.ops)
        if (op->kind == OP_BIND_WRITE && op->from_host && path_beneath(path, op->path))
            return true;
    return false;
}

typedef enum { STAKE_NONE, STAKE_USERS, STAKE_BEYOND_THE_USER, STAKE_ADMINS } Rank;

typedef struct {
    Rank rank;
    const char *path;
    const Rule *rule;
} Stake;

/* What the guard protects is compared afterwards instead. */
static Rank rank_of(const Rule *rule)
{
    if (rule->kind == RULE_PROTECT || rule->promise == PROMISE_HOOKS)
        return STAKE_NONE;
    if (rule->origin.layer == LAYER_ADMIN)
        return STAKE_ADMINS;
    return rule->binding || rule->kind == RULE_DENY ? STAKE_BEYOND_THE_USER : STAKE_USERS;
}

static void weigh(const Plan *plan, const char *path, const Rule *rule, Stake *most)
{
    if (rank_of(rule) > most->rank && plan_can_move(plan, path) && exists(path))
        *most = (Stake){rank_of(rule), xstrdup(path), rule};
}

/* A rule that another hides or outranks has no watch, and its path can be carried off along with the other's. */
static Stake most_at_stake(const Plan *plan)
{
    Stake most = {0};
    FOR_EACH (watch, &plan->view.watches)
        if (!watch->cover)
            weigh(plan, watch->path, watch->rule, &most);
    FOR_EACH (firm, &plan->view.firm)
        weigh(plan, firm->path, firm->rule, &most);
    return most;
}

const char *plan_must_not_nest(Plan *plan)
{
    const Stake stake = most_at_stake(plan);
    const Layer asker = policy_entry(plan->policy, KEY_NESTED_SANDBOXES)->origin.layer;
    if (!stake.rank)
        return NULL;
    if (policy_choice(plan->policy, KEY_SECCOMP) == SECCOMP_LEVEL_OFF) {
        if (stake.rank == STAKE_ADMINS)
            die("with SECCOMP off the jail could rename %s, which %s protects; turn it on", stake.path,
                rule_text(stake.rule));
    } else if (asker <= LAYER_ADMIN || stake.rank >= STAKE_BEYOND_THE_USER) {
        return stake.path;
    }
    plan_warn(plan, "from a namespace of its own the jail could rename %s, which is then not protected in later runs",
              stake.path);
    return NULL;
}

void plan_tell_not_nesting(Plan *plan, const char *path)
{
    AUTO_FREE char *topic = format("nesting.%016" PRIx64, hash_text(HASH_START, path));
    if (plan_is_first_time(plan, topic))
        plan_warn(plan,
                  "NESTED_SANDBOXES is off to protect %s, which a nested sandbox could rename. An agent's own sandbox "
                  "cannot run without it. This is said only once.",
                  path);
}

const Policy *without_nesting(const Policy *policy, const char *why)
{
    Policy *flat = xmalloc(sizeof *flat);
    *flat = *policy;
    flat->values[KEY_NESTED_SANDBOXES] = (Entries){0};
    PUSH(&flat->values[KEY_NESTED_SANDBOXES], (Entry){"false", {LAYER_SHIPPED, why, 0}});
    return flat;
}
