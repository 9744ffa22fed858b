/* The Landlock back end: no namespaces and no other program. `enter` applies the grants that are made here. */
#include "kernel/landlock.h"

#include "backend/backend.h"
#include "base/files.h"
#include "base/path.h"
#include "plan/host_paths.h"
#include "view/claims.h"

static const Rule standard_device = {.kind = RULE_DEVICE, .why = "a standard node", .origin = BUILT_IN};

/* Listing is inherited like every right, so only a directory that somebody means to keep secret stops it above. */
static uint32_t rights_when_hidden(const Verdict *verdict)
{
    const Rule *rule = verdict->rule;
    const bool is_secret = rule->kind != RULE_HIDE || rule->binding || rule->origin.layer >= LAYER_ADMIN;
    return is_secret && is_dir(verdict->path) ? 0 : MAY_LIST;
}

static bool has_devices(const View *view)
{
    FOR_EACH (op, &view->ops)
        if (op->kind == OP_DEVICE)
            return true;
    return false;
}

static uint32_t rights_of(const View *view, const Verdict *verdict)
{
    if (!verdict_is_shown(verdict))
        return rights_when_hidden(verdict);
    if (verdict->rule->kind == RULE_DEVICE)
        return RIGHTS_TO_DEVICE;
    /* CUDA names its threads through /proc. */
    if (verdict->rule->kind == RULE_PROC && has_devices(view))
        return RIGHTS_TO_READ | MAY_WRITE_FILE | MAY_TRUNCATE;
    return (verdict_is_writable(verdict) ? RIGHTS_TO_WRITE : RIGHTS_TO_READ) |
           (verdict_offers_sockets(verdict) ? MAY_CONNECT : 0);
}

static void warn_if_frozen(Plan *plan, const Verdict *verdict, const Verdict *above, Strings *told)
{
    if (!verdict_is_writable(above) || verdict_is_writable(verdict) || strings_have(told, above->path))
        return;
    strings_add(told, above->path);
    plan_warn(plan,
              "landlock protects %s by granting around it, so nothing can be made, renamed or removed directly in the "
              "directories from %s down to it",
              verdict->path, above->path);
}

static void make_grants(Plan *plan)
{
    AUTO_STRINGS Strings told = {0};
    FOR_EACH (verdict, &plan->view.verdicts) {
        const Verdict above = verdict_above(&plan->view, verdict->path);
        if (verdict_is_shown(verdict) || verdict_is_shown(&above))
            PUSH(&plan->confinement.grants, (Grant){verdict->path, rights_of(&plan->view, verdict)});
        warn_if_frozen(plan, verdict, &above, &told);
    }
}

static void require_abi(const Plan *plan)
{
    const Entry *required = policy_entry(plan->policy, KEY_LANDLOCK_REQUIRED_ABI);
    if ((uint64_t)plan->host.landlock_abi < policy_number(plan->policy, KEY_LANDLOCK_REQUIRED_ABI))
        die("%s: LANDLOCK_REQUIRED_ABI is %s, and this kernel has ABI %d; use another back end or a newer kernel",
            origin_text(required->origin), required->text, plan->host.landlock_abi);
}

static void settle_landlock(Plan *plan)
{
    static const char *const devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                          "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts/ptmx"};
    require_abi(plan);
    in_place_settle(plan, false);
    for (size_t i = 0; i < COUNT(devices); i++)
        verdict_add(&plan->view, (Verdict){devices[i], ACCESS_WRITE, &standard_device});
    make_grants(plan);
    /* What appears later beside a block has no grant. */
    plan->view.watches.count = 0;
    backend_lacks(plan, PROMISE_NAMES);
    backend_lacks(plan, PROMISE_PROCESSES);
    if (policy_bool(plan->policy, KEY_FILTER_PASSWD))
        backend_cannot_set(plan, KEY_FILTER_PASSWD, PROMISE_ACCOUNTS);
    if (plan->host.landlock_abi < ABI_RENAMES)
        plan_warn(plan, "before Linux 5.19, landlock refuses to rename or link across directories; mv copies instead");
}

static void start_landlock(BackendStart *start)
{
    if (start->terminal && path_beneath(start->terminal, "/dev"))
        PUSH(&start->spec->grants, (Grant){start->terminal, RIGHTS_TO_DEVICE});
}

static const char *landlock_mend(const char *output)
{
    (void)output;
    return "run agent-sandbox-ctl doctor";
}

const Backend landlock_backend = {.name = "landlock",
                                  .works = FACT_LANDLOCK,
                                  .isolates = FACT_COUNT,
                                  .pids = PIDS_SHARED,
                                  .in_place = true,
                                  .settle = settle_landlock,
                                  .start = start_landlock,
                                  .mend = landlock_mend};
