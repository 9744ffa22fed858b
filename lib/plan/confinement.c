/* Shares out what namespaces leave open: to Landlock where its ABI has the means, else to the broker, else to a
 * refusal. */
#include "backend/backend.h"
#include "kernel/landlock.h"

/* A person who grants a path by name means its sockets too. A project or a home is not such a grant. */
bool verdict_offers_sockets(const Verdict *verdict)
{
    static const KeyId lists[] = {KEY_READONLY_MOUNTS, KEY_HOME_READONLY, KEY_HOME_WRITABLE, KEY_EXTRA_WRITABLE_PATHS};
    const Rule *rule = verdict->rule;
    if (verdict->access == ACCESS_ABSENT || !rule || rule->automatic)
        return false;
    for (size_t i = 0; i < COUNT(lists); i++)
        if (rule_is_from(rule, lists[i]))
            return true;
    return rule->kind == RULE_OWN || rule->kind == RULE_SCRATCH;
}

/* The mounts already decide about files, and in a whitelist about sockets too. */
static void grant_sockets(Plan *plan, bool by_path)
{
    Confinement *confinement = &plan->confinement;
    PUSH(&confinement->grants, (Grant){"/", MAY_REFER | (by_path ? 0 : MAY_CONNECT)});
    FOR_EACH (verdict, &plan->view.verdicts)
        if (by_path && verdict_offers_sockets(verdict))
            PUSH(&confinement->grants, (Grant){verdict->path, MAY_REFER | MAY_CONNECT});
}

static void confine_sockets(Plan *plan, bool can_broker)
{
    Confinement *confinement = &plan->confinement;
    const int abi = plan->host.landlock_abi;
    const bool no_mounts = plan->backend->pids == PIDS_SHARED;
    const bool by_path = no_mounts || policy_choice(plan->policy, KEY_FILESYSTEM_MODE) == FILESYSTEM_BLACKLIST;
    /* Landlock's file rights forbid mounts. */
    const bool paths_open = by_path && (abi < ABI_UNIX_PATHS || policy_bool(plan->policy, KEY_NESTED_SANDBOXES));
    const bool names_open = plan->network.means <= NETWORK_BY_FILTER && abi < ABI_SCOPES;
    if (!no_mounts)
        grant_sockets(plan, by_path);
    /* Or a program inside that adds file rules of its own would lose renames across directories. */
    if (confinement->scopes && !policy_bool(plan->policy, KEY_NESTED_SANDBOXES))
        confinement->handled |= MAY_REFER;
    if (by_path && !paths_open)
        confinement->handled |= MAY_CONNECT | MAY_REFER;
    if (!paths_open && !names_open && !(confinement->duties & DUTY_PROXY))
        return;
    if (can_broker) {
        confinement->duties |= DUTY_SOCKETS | DUTY_BROKER;
    } else if (no_mounts) {
        confinement->duties |= DUTY_NO_UNIX_SOCKETS;
        plan_warn(plan, "without the broker (%s), Unix sockets and so Slurm are refused. To fix: %s",
                  plan->host.facts[FACT_BROKER].detail, plan->host.facts[FACT_BROKER].mend);
    } else {
        plan->lacks[PROMISE_SOCKETS] = paths_open;
        plan->lacks[PROMISE_ABSTRACT_SOCKETS] = names_open;
    }
}

static void confine_without_namespaces(Plan *plan, bool can_broker)
{
    const int abi = plan->host.landlock_abi;
    plan->confinement.handled = landlock_rights(abi);
    plan->confinement.duties |= DUTY_METADATA | DUTY_SCHEDULING | (abi < ABI_TRUNCATE ? DUTY_TRUNCATE : 0) |
                                (abi < ABI_SCOPES ? DUTY_SIGNALS : 0) | (can_broker ? DUTY_BROKER : 0) |
                                (policy_bool(plan->policy, KEY_PRIVATE_IPC) ? DUTY_NO_IPC : 0);
    if (!can_broker)
        plan_warn(plan, "without the broker (%s), chmod, chown and utime%s are refused everywhere. To fix: %s",
                  plan->host.facts[FACT_BROKER].detail, abi < ABI_SCOPES ? ", and signals," : "",
                  plan->host.facts[FACT_BROKER].mend);
}

static void watch_programs(Plan *plan, const Fact *broker)
{
    if (broker->works)
        plan->confinement.duties |= DUTY_EXEC | DUTY_BROKER;
    else if (plan->policy->admin_set[KEY_AUDIT_EXEC])
        die("AUDIT_EXEC is required, and cannot be had here (%s); ask your admin to %s", broker->detail, broker->mend);
    else
        plan_warn(plan, "AUDIT_EXEC cannot be had here (%s). To fix: %s", broker->detail, broker->mend);
}

void backend_confine(Plan *plan)
{
    const bool can_broker = plan->host.facts[FACT_BROKER].works;
    plan->confinement.scopes = plan->host.landlock_abi >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0;
    if (plan->network.means == NETWORK_BY_FILTER)
        plan->confinement.duties |=
            plan->network.mode == NETWORK_PROXIED || plan->routes.count ? DUTY_PROXY : DUTY_NO_INTERNET;
    if (plan->backend->pids == PIDS_SHARED)
        confine_without_namespaces(plan, can_broker);
    confine_sockets(plan, can_broker);
    if (policy_bool(plan->policy, KEY_AUDIT_EXEC))
        watch_programs(plan, &plan->host.facts[FACT_BROKER]);
}
