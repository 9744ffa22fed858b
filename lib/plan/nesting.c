/*
 * The kernel keeps a mount point from being renamed only in its own mount namespace. A jail that may make another can
 * rename it from there, and so carry a file out from under its rule by the next launch.
 */
#include <inttypes.h>

#include "base/files.h"
#include "base/path.h"
#include "plan/backend.h"
#include "plan/claims.h"
#include "plan/parts.h"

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

static bool is_beyond_the_user(const Rule *rule)
{
    return rule->binding || rule->kind == RULE_DENY || rule->origin.layer == LAYER_ADMIN;
}

/* What the guard protects is compared afterwards instead. */
static const Watch *most_at_stake(const Plan *plan)
{
    const Watch *found = NULL;
    FOR_EACH (watch, &plan->view.watches)
        if ((!found || is_beyond_the_user(watch->rule)) && !watch->cover && watch->rule->kind != RULE_PROTECT &&
            watch->rule->promise != PROMISE_HOOKS && plan_can_move(plan, watch->path) && exists(watch->path))
            found = watch;
    return found;
}

const char *plan_must_not_nest(Plan *plan)
{
    const Watch *watch = most_at_stake(plan);
    const Layer asker = policy_entry(plan->policy, KEY_NESTED_SANDBOXES)->origin.layer;
    if (!watch)
        return NULL;
    if (policy_choice(plan->policy, KEY_SECCOMP) == SECCOMP_LEVEL_OFF) {
        if (watch->rule->origin.layer == LAYER_ADMIN)
            die("with SECCOMP off the jail could rename %s, which %s protects; turn it on", watch->path,
                rule_text(watch->rule));
    } else if (asker <= LAYER_ADMIN || is_beyond_the_user(watch->rule)) {
        return watch->path;
    }
    plan_warn(plan, "from a namespace of its own the jail could rename %s, which is then not protected in later runs",
              watch->path);
    return NULL;
}

void plan_tell_not_nesting(Plan *plan, const char *path)
{
    AUTO_FREE char *topic = format("nesting.%016" PRIx64, hash_text(HASH_START, path));
    if (plan_is_first_time(plan, topic))
        plan_warn(plan,
                  "NESTED_SANDBOXES is off, and with it an agent's own sandbox, as from there %s could be renamed and "
                  "lose its protection; this is said only once",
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
