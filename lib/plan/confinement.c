/*
 * Closes what the back end's namespaces leave open. Each gap goes to Landlock if this kernel's ABI can close it, else
 * to the syscall supervisor in `enter`. Failing both, the calls are refused, or the user is told what the jail lacks.
 */
#include "base/path.h"
#include "kernel/landlock.h"
#include "plan/parts.h"
#include "state/places.h"

typedef struct {
    const Policy *policy;
    const Backend *backend;
    const Fact *supervisor;
    int abi; /* Landlock's, or 0 */
    Confinement *out;
    Notices *notices;
} Gaps;

/* The mounts already decide about files, and in a whitelist about sockets too. */
static void grant_sockets(const View *view, bool by_path, Grants *grants)
{
    PUSH(grants, (Grant){"/", MAY_REFER | (by_path ? 0 : MAY_CONNECT)});
    FOR_EACH (verdict, &view->verdicts)
        if (by_path && verdict_offers_sockets(verdict))
            PUSH(grants, (Grant){verdict->path, MAY_REFER | MAY_CONNECT});
}

static void confine_sockets(const Gaps *gaps, NetworkMeans network, const View *view)
{
    Confinement *out = gaps->out;
    const bool no_mounts = !gaps->backend->can_mask;
    const bool by_path = no_mounts || policy_choice(gaps->policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST;
    /* A process under Landlock's file rules cannot mount, so they cannot be used together with nesting. */
    const bool paths_open = by_path && (gaps->abi < ABI_UNIX_PATHS || out->filter.nesting);
    const bool names_open = network <= NETWORK_BY_FILTER && gaps->abi < ABI_SCOPES;
    if (!no_mounts)
        grant_sockets(view, by_path, &out->grants);
    /* Without this, a program inside that adds Landlock file rules of its own could not rename across directories. */
    if (out->scopes && !out->filter.nesting)
        out->handled |= MAY_REFER;
    if (by_path && !paths_open)
        out->handled |= MAY_CONNECT | MAY_REFER;
    if (!paths_open && !names_open && !(out->filter.needs & NEED_PROXY))
        return;
    if (gaps->supervisor->works) {
        out->filter.needs |= NEED_SOCKETS | NEED_SUPERVISOR;
    } else if (no_mounts) {
        out->filter.needs |= NEED_NO_UNIX_SOCKETS;
        notice(gaps->notices, "without the syscall supervisor (%s), Unix sockets and so Slurm are refused. To fix: %s",
               gaps->supervisor->detail, gaps->supervisor->fix);
    } else {
        gaps->notices->lacks[PROMISE_SOCKETS] = paths_open;
        gaps->notices->lacks[PROMISE_ABSTRACT_SOCKETS] = names_open;
    }
}

static void confine_without_namespaces(const Gaps *gaps)
{
    const int abi = gaps->abi;
    gaps->out->handled = landlock_rights(abi);
    gaps->out->filter.needs |= NEED_METADATA | NEED_SCHEDULING | (abi < ABI_TRUNCATE ? NEED_TRUNCATE : 0) |
                               (abi < ABI_SCOPES ? NEED_SIGNALS : 0) | (gaps->supervisor->works ? NEED_SUPERVISOR : 0) |
                               (policy_bool(gaps->policy, KEY_PRIVATE_IPC) ? NEED_NO_IPC : 0);
    if (!gaps->supervisor->works)
        notice(gaps->notices,
               "without the syscall supervisor (%s), chmod, chown and utime%s are refused everywhere. To fix: %s",
               gaps->supervisor->detail, abi < ABI_SCOPES ? ", and signals," : "", gaps->supervisor->fix);
}

/* Without a mount in nscd's place, the syscall supervisor leads the C library to the helper user-lookup. */
static void redirect_nscd(const Survey *survey, Confinement *out)
{
    if (!survey->system.has_user_lookup || survey->backend->can_remap)
        return;
    out->nscd_socket = path_join(survey->places.shared_dir, USER_LOOKUP_SOCKET_NAME);
    out->filter.needs |= NEED_SOCKETS | NEED_SUPERVISOR;
}

static void watch_programs(const Gaps *gaps)
{
    const Fact *supervisor = gaps->supervisor;
    if (supervisor->works)
        gaps->out->filter.needs |= NEED_EXEC | NEED_SUPERVISOR;
    else if (gaps->policy->admin_set[KEY_AUDIT_EXEC])
        die("AUDIT_EXEC is required, and cannot be had here (%s); ask your admin to %s", supervisor->detail,
            supervisor->fix);
    else
        notice(gaps->notices, "AUDIT_EXEC cannot be had here (%s). To fix: %s", supervisor->detail, supervisor->fix);
}

static void watch_lookups(const Gaps *gaps)
{
    if (!gaps->supervisor->works)
        die("--learn needs the syscall supervisor, which cannot be had here (%s). To fix: %s", gaps->supervisor->detail,
            gaps->supervisor->fix);
    gaps->out->filter.needs |= NEED_LEARN | NEED_SUPERVISOR;
}

/* Until the jail nests, a shielded file that is replaced is the work of someone outside, and the guard leaves it. */
static void watch_nesting(const Gaps *gaps, const GuardPlan *guard)
{
    FilterShape *filter = &gaps->out->filter;
    FOR_EACH (sample, &guard->wanted.samples)
        if (sample->is_shielded && guard->can_nest && gaps->supervisor->works && filter->level != SECCOMP_LEVEL_OFF)
            filter->needs |= NEED_NESTING | NEED_SUPERVISOR;
}

/*
 * Each task that joins a job's jail confines itself, and so would be in a Landlock domain of its own. It could then
 * neither signal the other tasks nor read their memory, as MPI does. The syscall supervisor closes the same gaps.
 */
static int usable_abi(const Survey *survey)
{
    return is_joined_by_tasks(survey) && survey->host.facts[FACT_SUPERVISOR].works ? 0 : survey->host.landlock_abi;
}

Confinement plan_confinement(const Policy *policy, const Survey *survey, const NetworkPlan *network, bool uses_loopback,
                             const View *view, const GuardPlan *guard, Notices *notices)
{
    Confinement out = {.filter = {.level = policy_choice(policy, KEY_SECCOMP),
                                  .nesting = policy_bool(policy, KEY_NESTED_SANDBOXES),
                                  .open_network = network->mode == NETWORK_OPEN,
                                  .slingshot = passes_device(view, SLINGSHOT_DEVICES)}};
    const Gaps gaps = {policy, survey->backend, &survey->host.facts[FACT_SUPERVISOR], usable_abi(survey),
                       &out,   notices};
    out.scopes = gaps.abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0;
    if (network->means == NETWORK_BY_FILTER)
        out.filter.needs |= network->mode == NETWORK_PROXIED || uses_loopback ? NEED_PROXY : NEED_NO_INTERNET;
    if (survey->backend->pids == PIDS_SHARED)
        confine_without_namespaces(&gaps);
    confine_sockets(&gaps, network->means, view);
    if (network->mode == NETWORK_OPEN && network->closed.count)
        out.filter.needs |= NEED_SOCKETS | NEED_SUPERVISOR;
    redirect_nscd(survey, &out);
    if (policy_bool(policy, KEY_AUDIT_EXEC))
        watch_programs(&gaps);
    if (policy_bool(policy, KEY_LEARN))
        watch_lookups(&gaps);
    watch_nesting(&gaps, guard);
    return out;
}
