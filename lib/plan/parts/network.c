/* Chooses the network mode that this host can enforce, and gathers its rules. */
#include "plan/parts.h"
#include "slurm/fabric.h"

const char *network_mode_name(NetworkMode mode)
{
#define NAME(mode, word) [mode] = word,
    static const char *const names[] = {CHOICES_OF_NETWORK_FILTER_MODE(NAME)};
#undef NAME
    return names[mode <= NETWORK_ISOLATED ? mode : NETWORK_ISOLATED];
}

/* The strongest that this host and back end have for a mode. */
static NetworkMeans means_for(const Survey *survey, NetworkMode mode)
{
    const Fact *facts = survey->host.facts;
    if (mode == NETWORK_OPEN)
        return NETWORK_BY_NOTHING;
    if (mode != NETWORK_ISOLATED && survey->backend->has_user_namespace && facts[FACT_OWN_NETNS].works)
        return NETWORK_BY_LAUNCHER;
    if (mode == NETWORK_FILTERED)
        return NETWORK_BY_NOTHING;
    if (survey->backend->isolates != FACT_COUNT && facts[survey->backend->isolates].works)
        return NETWORK_BY_BACKEND;
    return facts[mode == NETWORK_PROXIED ? FACT_SUPERVISOR : FACT_SECCOMP].works ? NETWORK_BY_FILTER
                                                                                 : NETWORK_BY_NOTHING;
}

static const Fact *need_of(const Survey *survey, NetworkMode mode)
{
    static const Fact bwrap = {false, "it needs the bwrap back end",
                               "use --backend bwrap, or set NETWORK_FILTER_MODE = proxied"};
    if (mode == NETWORK_FILTERED)
        return !survey->backend->has_user_namespace ? &bwrap : &survey->host.facts[FACT_OWN_NETNS];
    return &survey->host.facts[mode == NETWORK_PROXIED ? FACT_SUPERVISOR : FACT_SECCOMP];
}

static bool is_available(const Survey *survey, NetworkMode mode)
{
    return mode == NETWORK_OPEN || means_for(survey, mode) != NETWORK_BY_NOTHING;
}

/* The nearest mode that the fallback allows and the host has, or -1. */
static int fallback_mode(const Survey *survey, NetworkMode asked, int fallback)
{
    const int step = fallback == FALLBACK_OPEN ? -1 : 1;
    for (int mode = (int)asked + step; fallback != FALLBACK_STRICT && mode >= 0 && mode <= NETWORK_ISOLATED;
         mode += step)
        if (is_available(survey, (NetworkMode)mode))
            return mode;
    return -1;
}

/* Whether the admin has a block list, or a lock on hosts or ports. The open network would make either void. */
static bool admin_needs_filter(const Policy *policy)
{
    bool locked = false;
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].grant == GRANT_HOST || keys[key].grant == GRANT_HOST_PORT || keys[key].grant == GRANT_JAIL_PORT)
            locked |= policy_is_closed(policy, key);
    return locked || policy->admin_set[KEY_NETWORK_BLOCKLIST] || policy->admin_set[KEY_NETWORK_READ_ONLY];
}

/* A user's fallback must not undo what an admin asked for. */
static int allowed_fallback(const Policy *policy)
{
    const int fallback = policy_choice(policy, KEY_NETWORK_FILTER_FALLBACK);
    const bool admin_cares = policy->admin_set[KEY_NETWORK_FILTER_MODE] || admin_needs_filter(policy);
    if (fallback == FALLBACK_OPEN && admin_cares && !policy->admin_set[KEY_NETWORK_FILTER_FALLBACK])
        return FALLBACK_STRICTER;
    return fallback;
}

static NetworkMode choose_mode(const Policy *policy, const Survey *survey, NetworkMode asked, Notices *notices)
{
    if (is_available(survey, asked) || !survey->host.facts[survey->backend->works].works)
        return asked;
    const Fact *need = need_of(survey, asked);
    const int fallback = allowed_fallback(policy);
    const int mode = fallback_mode(survey, asked, fallback);
    if (mode < 0)
        die("the %s network cannot be had here (%s), and NETWORK_FILTER_FALLBACK = %s allows no other. To fix this: "
            "%s. Or run without network rules: --network open",
            network_mode_name(asked), need->detail, fallback == FALLBACK_STRICT ? "strict" : "stricter", need->fix);
    notice(notices, "the %s network cannot be had here (%s); by NETWORK_FILTER_FALLBACK it is %s%s. To fix this: %s",
           network_mode_name(asked), need->detail, network_mode_name(mode),
           mode == NETWORK_OPEN ? ", and no network rule is enforced" : "", need->fix);
    return (NetworkMode)mode;
}

static void plan_gate(const Policy *policy, const Survey *survey, NetworkPlan *network, Notices *notices)
{
    GateSettings *gate = &network->gate;
    network->has_gate = true;
    network->redirects = network->mode == NETWORK_FILTERED && survey->host.facts[FACT_NFTABLES].works;
    if (policy_bool(policy, KEY_NETWORK_ASK) && survey->request.env_is_ours)
        gate->ask_ms = policy_number(policy, KEY_NETWORK_ASK_TIME);
    gate->is_locked = policy_is_closed(policy, KEY_NETWORK_BLOCKLIST_EXCEPT);
    gate->proxied = network->mode != NETWORK_FILTERED;
    gate->shares_loopback = network->means == NETWORK_BY_FILTER;
    gate->filter = network_filter(policy);
    allow_provider_hosts(policy, survey, &gate->filter);
    plan_gate_ports(policy, survey, network, notices);
    plan_site_proxy(policy, survey, gate, notices);
    /* A job has nobody to ask, so what would need an answer is refused. */
    if (policy_bool(policy, KEY_NETWORK_ASK) && !gate->ask_ms)
        filter_add(&gate->filter, "*", false, RANK_USER, "NETWORK_ASK", &(Error){0});
}

static void warn_if_unused(const Policy *policy, KeyId key, NetworkMode mode, Notices *notices)
{
    const Entries *entries = policy_list(policy, key);
    if (entries->count && entries->items[entries->count - 1].origin.layer >= LAYER_ADMIN)
        notice(notices, "%s has no effect in the %s network; use --network filtered", keys[key].name,
               network_mode_name(mode));
}

static bool has_fabric(const Policy *policy, const Survey *survey, NetworkMode mode)
{
    const Fact *facts = survey->host.facts;
    const bool has_slurm = survey->slurm.has_sbatch && policy_choice(policy, KEY_SLURM_SCOPE) != SLURM_DISABLED;
    return (has_slurm || survey->request.job) && policy_has_fabric(policy) && mode != NETWORK_OPEN &&
           survey->backend->has_user_namespace && facts[FACT_OWN_NETNS].works && facts[FACT_NFTABLES].works;
}

static void overrule_open(const Policy *policy, Notices *notices)
{
    notice(notices, "the network is filtered, because the admin's NETWORK_BLOCKLIST, NETWORK_READ_ONLY, or lock on "
                    "hosts or ports, cannot be enforced in the open network");
    PUSH(&notices->overruled, (Overruled){keys[KEY_NETWORK_FILTER_MODE].name,
                                          *policy_entry(policy, KEY_NETWORK_FILTER_MODE),
                                          "the admin's network rules need a filter",
                                          {LAYER_ADMIN, "the admin's files", 0},
                                          false});
}

NetworkPlan plan_network(const Policy *policy, const Survey *survey, Notices *notices)
{
    NetworkPlan network = {.asked = (NetworkMode)policy_choice(policy, KEY_NETWORK_FILTER_MODE)};
    const bool must_filter =
        network.asked == NETWORK_OPEN && admin_needs_filter(policy) && !policy->admin_set[KEY_NETWORK_FILTER_MODE];
    if (must_filter)
        overrule_open(policy, notices);
    network.mode = choose_mode(policy, survey, must_filter ? NETWORK_FILTERED : network.asked, notices);
    network.has_fabric = has_fabric(policy, survey, network.mode);
    network.means = network.has_fabric ? NETWORK_BY_LAUNCHER : means_for(survey, network.mode);
    filter_add_entries(&network.gate.read_only, policy_list(policy, KEY_NETWORK_READ_ONLY), false);
    if (network.mode == NETWORK_ISOLATED) {
        warn_if_unused(policy, KEY_PUBLISH_PORTS, network.mode, notices);
        warn_if_unused(policy, KEY_HOST_PORTS, network.mode, notices);
    } else if (network.mode != NETWORK_OPEN) {
        plan_gate(policy, survey, &network, notices);
    } else if (network.asked == NETWORK_OPEN) {
        warn_if_unused(policy, KEY_NETWORK_BLOCKLIST, network.mode, notices);
        warn_if_unused(policy, KEY_NETWORK_READ_ONLY, network.mode, notices);
    }
    if (network.mode == NETWORK_OPEN)
        close_scheduler_ports(policy, survey, &network, notices);
    if (!survey->request.job && network.mode != NETWORK_ISOLATED)
        plan_job_servers(policy, &network, notices);
    return network;
}
