/* The Landlock back end: no namespaces and no other program. `enter` applies the grants that are made here. */
#include "kernel/landlock.h"

#include "backend/backend.h"

static const Rule standard_device = {.kind = RULE_DEVICE, .why = "a standard node", .origin = BUILT_IN};

/*
 * Landlock's right to list a directory applies to its whole tree. So to keep a hidden directory from being listed, its
 * parents must lose that right too. That cost is not paid for a non-binding RULE_HIDE from the shipped defaults or an
 * agent profile.
 */
static uint32_t rights_when_hidden(const View *view, const Verdict *verdict)
{
    const Rule *rule = verdict->rule;
    const bool is_secret = rule->kind != RULE_HIDE || rule->binding || rule->origin.layer >= LAYER_ADMIN;
    return is_secret && path_type(view->rules.paths, verdict->path) == S_IFDIR ? 0 : MAY_LIST;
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
        return rights_when_hidden(view, verdict);
    if (verdict->rule->kind == RULE_DEVICE)
        return RIGHTS_TO_DEVICE;
    /* CUDA writes to /proc to name its threads. */
    if (verdict->rule->kind == RULE_PROC && has_devices(view))
        return RIGHTS_TO_READ | MAY_WRITE_FILE | MAY_TRUNCATE;
    return (verdict_is_writable(verdict) ? RIGHTS_TO_WRITE : RIGHTS_TO_READ) |
           (verdict_offers_sockets(verdict) ? MAY_CONNECT : 0);
}

static void warn_if_frozen(Translation *out, const Verdict *verdict, const Verdict *above, Strings *told)
{
    if (!verdict_is_writable(above) || verdict_is_writable(verdict) || strings_have(told, above->path))
        return;
    strings_add(told, above->path);
    strings_take(
        &out->warnings,
        format("landlock protects %s by granting around it, so nothing can be made, renamed or removed directly in the "
               "directories from %s down to it",
               verdict->path, above->path));
}

static void make_grants(const View *view, Translation *out)
{
    AUTO_STRINGS Strings told = {0};
    FOR_EACH (verdict, &view->verdicts) {
        const Verdict above = verdict_above(view, verdict->path);
        if (verdict_is_shown(verdict) || verdict_is_shown(&above))
            PUSH(&out->grants, (Grant){verdict->path, rights_of(view, verdict)});
        warn_if_frozen(out, verdict, &above, &told);
    }
}

static void translate(const JailShape *shape, View *view, Translation *out)
{
    static const char *const devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                          "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts/ptmx"};
    for (size_t i = 0; i < COUNT(devices); i++)
        verdict_add(view, (Verdict){devices[i], ACCESS_WRITE, &standard_device});
    make_grants(view, out);
    /* A file that appears during the run has no grant, so there is nothing to watch for. */
    view->watches.count = 0;
    out->lacks[PROMISE_NAMES] = out->lacks[PROMISE_PROCESSES] = true;
    out->lacks[PROMISE_ACCOUNTS] = shape->hides_accounts;
    if (shape->host->landlock_abi < ABI_RENAMES)
        strings_add(&out->warnings,
                    "before Linux 5.19, landlock refuses to rename or link across directories; mv copies instead");
}

const Backend landlock_backend = {.name = "landlock",
                                  .works = FACT_LANDLOCK,
                                  .can_share_tmp = true,
                                  .isolates = FACT_COUNT,
                                  .pids = PIDS_SHARED,
                                  .translate = translate};
