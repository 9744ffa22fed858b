/*
 * The route git intercepts its upstream, so that remotes keep their URLs and gh can read them. Its shipped INSIDE_ENV,
 * which rewrites them to the key broker's, is for the cases where that host cannot be intercepted.
 */
#include "net/url.h"
#include "plan/parts.h"

#define HEADER "Authorization: Bearer {key}"

static bool is_as_shipped(const Credential *credential)
{
    FOR_EACH (entry, &credential->values[KEY_INSIDE_ENV])
        if (entry->origin.layer != LAYER_SHIPPED)
            return false;
    return credential_settings(credential) == SETTINGS_GIT && credential->values[KEY_UPSTREAM].count;
}

/*
 * The gate judges a connection to an intercepted host, while naming a route lifts the rules for its upstream. So where
 * the gate might refuse, as it does a site's own addresses when proxied, the host is intercepted only for gh's sake.
 * The same holds in the isolated network, where that opens the rest of the host to downloads.
 */
static bool can_connect(const Policy *policy, const NetworkPlan *network, const Target *host)
{
    const bool has_gh = entries_have(policy_list(policy, KEY_CREDENTIALS), "gh");
    if (!network->has_gate)
        return network->mode == NETWORK_OPEN || (has_gh && !policy->admin_isolates);
    const NetDecision decision = filter_decide(&network->gate.filter, host);
    const bool is_doubtful = network->gate.ask_ms || (network->gate.proxied && !equal(host->name, "github.com"));
    return decision.allowed && strchr(host->name, '.') && (decision.rule || has_gh || !is_doubtful);
}

static void add_setting(Entries *env, char *name, char *value)
{
    AUTO_FREE char *own_name = name, *own_value = value;
    const size_t number = env->count / 2;
    PUSH(env, (Entry){format("GIT_CONFIG_KEY_%zu=%s", number, own_name), BUILT_IN});
    PUSH(env, (Entry){format("GIT_CONFIG_VALUE_%zu=%s", number, own_value), BUILT_IN});
}

/* Remotes over ssh are sent to https too, unless the git relay is there to serve them. */
static Entries settings_for(const Policy *policy, const Url *url, const char *name)
{
    const char *path = url->path + (*url->path == '/');
    Entries env = {0};
    add_setting(&env, format("http.%s.extraHeader", url->plain), xstrdup(HEADER));
    if (*path && !ends_with(path, "/"))
        add_setting(&env, format("http.%s.git.extraHeader", url->plain), xstrdup(HEADER));
    if (!policy_list(policy, KEY_GIT_REMOTES)->count) {
        add_setting(&env, format("url.https://%s/%s.insteadOf", url->host, path), format("git@%s:%s", name, path));
        add_setting(&env, format("url.https://%s/%s.insteadOf", url->host, path),
                    format("ssh://git@%s/%s", name, path));
    }
    PUSH(&env, (Entry){format("GIT_CONFIG_COUNT=%zu", env.count / 2), BUILT_IN});
    return env;
}

KeySource with_real_remotes(const Policy *policy, const NetworkPlan *network, KeySource source)
{
    const char *upstream = is_as_shipped(source.credential) ? source.credential->values[KEY_UPSTREAM].items->text : "";
    char text[TARGET_TEXT_SIZE];
    AUTO_URL Url url = {0};
    Target host;
    if (!url_parse(upstream, &url) || !url.is_https || !origin_target(upstream, &host) ||
        !can_connect(policy, network, &host))
        return source;
    Credential *copy = memcpy(xmalloc(sizeof *copy), source.credential, sizeof *copy);
    Strings hosts = {0};
    copy->values[KEY_INSIDE_ENV] = settings_for(policy, &url, host.name);
    strings_add_all(&hosts, source.hosts.items);
    strings_add(&hosts, target_text(&host, text));
    source.credential = copy;
    source.hosts = hosts;
    return source;
}
