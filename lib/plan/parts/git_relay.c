/* What the git relay may do. It reads the user's git and ssh settings itself, when it is first used. */
#include "base/environment.h"
#include "plan/parts.h"

/* What git, ssh and credential helpers need to find the user's settings, agent, keyring and proxy. */
#define SETTING_VARIABLES                                                                                              \
    "PATH", "USER", "LOGNAME", "LANG", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME",         \
        "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "SSH_AUTH_SOCK", "KRB5CCNAME", "GNUPGHOME",          \
        "PASSWORD_STORE_DIR", "GH_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS",       \
        "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "CURL_CA_BUNDLE", "https_proxy", "HTTPS_PROXY",           \
        "http_proxy", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"
/* The helpers of gh and glab read these. */
#define TOKEN_VARIABLES "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN"

static void copy_variables(const Strings *from, const Strings *names, Strings *to)
{
    FOR_EACH (name, names) {
        const char *value = env_get(from, *name);
        if (value && *value)
            env_set(to, *name, value);
    }
}

/* Every launch keeps these, as a remote may be granted later. Only one that has remotes keeps the tokens. */
static Strings relay_environment(const Policy *policy, const Survey *survey, bool is_offered)
{
    const Strings *own = request_own_env(&survey->request);
    Strings env = {0};
    env_set(&env, "HOME", policy->user.home);
    copy_variables(own, WORDS(SETTING_VARIABLES), &env);
    if (is_offered)
        copy_variables(own, WORDS(TOKEN_VARIABLES), &env);
    return env;
}

static void add_network_rules(const Policy *policy, RelaySettings *settings)
{
    PortPair pair;
    Error error;
    settings->rules = network_filter(policy);
    settings->all_rules_bind = policy_is_closed(policy, KEY_NETWORK_BLOCKLIST_EXCEPT);
    settings->locks_host_ports = policy_is_closed(policy, KEY_HOST_PORTS);
    FOR_EACH (entry, policy_list(policy, KEY_HOST_PORTS))
        if (net_port_spec_parse(entry->text, &pair, &error))
            PUSH(&settings->rules.host_ports, pair);
}

static void add_site_proxy(const Policy *policy, const Survey *survey, RelaySettings *settings, Notices *notices)
{
    const char *chosen = policy_text(policy, KEY_NETWORK_UPSTREAM_PROXY);
    GateSettings site = {0};
    settings->has_site_proxy = chosen && *chosen;
    if (!settings->has_site_proxy)
        return;
    plan_site_proxy(policy, survey, &site, notices);
    settings->https_proxy = site.https_proxy;
    settings->http_proxy = site.http_proxy;
    settings->no_proxy = site.no_proxy;
}

/* The relay is a way out of the jail, so a network that the admin has closed stays closed. */
const char *git_relay_objection(const Policy *policy)
{
    return policy->admin_isolates && !policy->admin_set[KEY_GIT_REMOTES]
               ? "the admin's NETWORK_FILTER_MODE is isolated, and the admin's files allow no GIT_REMOTES"
               : NULL;
}

static bool is_offered(const Policy *policy, Notices *notices)
{
    const Entries *remotes = policy_list(policy, KEY_GIT_REMOTES), *branches = policy_list(policy, KEY_GIT_PUSH);
    const char *objection = remotes->count ? git_relay_objection(policy) : NULL;
    if (objection)
        notice(notices, "GIT_REMOTES has no effect: %s", objection);
    if (!remotes->count && branches->count && branches->items[branches->count - 1].origin.layer == LAYER_OPTION)
        notice(notices, "--git-push has no effect without a remote; add --git-remote URL");
    return remotes->count && !objection;
}

GitRelayPlan plan_git_relay(const Policy *policy, const Survey *survey, const NetworkPlan *network, Notices *notices)
{
    GitRelayPlan relay = {.is_offered = is_offered(policy, notices)};
    RelaySettings *settings = &relay.settings;
    relay.env = relay_environment(policy, survey, relay.is_offered);
    if (!relay.is_offered)
        return relay;
    settings->remotes = entries_texts(policy_list(policy, KEY_GIT_REMOTES));
    settings->branches = entries_texts(policy_list(policy, KEY_GIT_PUSH));
    settings->is_bound = policy->admin_set[KEY_GIT_REMOTES];
    settings->shared_dir = survey->places.shared_dir;
    strings_add_all(&settings->tainted, survey->paths.tainted.items);
    strings_add_all(&settings->tainted, survey->paths.tainted_for_now.items);
    settings->read_only = network->gate.read_only;
    add_network_rules(policy, settings);
    add_site_proxy(policy, survey, settings, notices);
    return relay;
}
