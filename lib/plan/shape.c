/* The boundary between policy and a back end: what it is told, and what its shortfalls mean. */
#include "base/environment.h"
#include "plan/parts.h"

/* Slurm enforces a job's limits. */
static uint64_t limit_of(const Policy *policy, const Survey *survey, KeyId key)
{
    return survey->request.job ? 0 : policy_number(policy, key);
}

uint64_t plan_limit(const Plan *plan, KeyId key)
{
    return limit_of(plan->policy, plan->survey, key);
}

bool is_joined_by_tasks(const Survey *survey)
{
    return survey->request.job && survey->backend->has_user_namespace;
}

JailShape plan_shape(const Policy *policy, const Survey *survey, const NetworkPlan *network, const View *view)
{
    const bool is_staged = survey->backend->has_user_namespace && survey->host.facts[FACT_OWN_MOUNTS].works;
    return (JailShape){.view = view,
                       .host = &survey->host,
                       .run_dir = survey->places.run_dir,
                       .shared_dir = survey->places.shared_dir,
                       .account_home = survey->places.account_home,
                       .network = network->means,
                       .has_private_ipc = policy_bool(policy, KEY_PRIVATE_IPC),
                       .hides_accounts = policy_bool(policy, KEY_FILTER_PASSWD),
                       .shows_cgroup = survey->request.job || env_get(&survey->request.env, "SLURM_JOB_ID"),
                       .is_staged = is_staged,
                       .scratch_max = is_staged ? limit_of(policy, survey, KEY_DISK_LIMIT) : 0};
}

static void check_backend(const Policy *policy, const Survey *survey)
{
    const Backend *backend = survey->backend;
    const Entry *required = policy_entry(policy, KEY_LANDLOCK_REQUIRED_ABI);
    if (!backend->can_share_tmp && !policy_bool(policy, KEY_PRIVATE_TMP))
        die("%s cannot share /tmp and still hide other jails' files in it; set PRIVATE_TMP = true", backend->name);
    if (backend->works == FACT_LANDLOCK &&
        (uint64_t)survey->host.landlock_abi < policy_number(policy, KEY_LANDLOCK_REQUIRED_ABI))
        die("%s: LANDLOCK_REQUIRED_ABI is %s, and this kernel has ABI %d; use another back end or a newer kernel",
            origin_text(required->origin), required->text, survey->host.landlock_abi);
}

/* A file system that is automounted beneath a read-only bind would be writable. Only our own mounts can keep it out. */
static void warn_of_automounts(const Survey *survey, const JailShape *shape, Notices *notices)
{
    FOR_EACH (op, &shape->view->ops) {
        const char *point = op_shuts_out_mounts(op) ? automount_within(&survey->paths.mounts, op->path) : NULL;
        if (point && !shape->is_staged)
            cannot_enforce_rule(survey->backend, notices, op->rule,
                                "what is automounted beneath it during the run is not read-only");
        else if (point && !op->rule->automatic)
            notice(notices,
                   "what is automounted on %s during the run does not show, as it would be writable; grant each such "
                   "directory by name",
                   point);
    }
}

Translation translate_view(const Policy *policy, const Survey *survey, const JailShape *shape, View *view,
                           Notices *notices)
{
    const Backend *backend = survey->backend;
    Translation translation = {0};
    check_backend(policy, survey);
    if (backend->can_mask)
        warn_of_automounts(survey, shape, notices);
    if (backend->translate)
        backend->translate(shape, view, &translation);
    FOR_EACH (shortfall, &translation.shortfalls)
        cannot_enforce_rule(backend, notices, shortfall->rule, shortfall->outcome);
    FOR_EACH (warning, &translation.warnings)
        notice(notices, "%s", *warning);
    for (PromiseId id = 0; id < PROMISE_COUNT; id++)
        notices->lacks[id] |= translation.lacks[id];
    if (translation.lacks[PROMISE_ACCOUNTS])
        cannot_enforce_key(policy, backend, notices, KEY_FILTER_PASSWD, PROMISE_ACCOUNTS);
    return translation;
}
