/* The site's proxy, which only the gate learns of, and the gate's own proxy, which the jail is told of. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "net/namespace.h"
#include "net/site_proxy.h"
#include "plan/network.h"
#include "plan/parts.h"

#define NO_PROXY_WORD "no_proxy="

static char *upper_case(const char *name)
{
    char *upper = xstrdup(name);
    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return upper;
}

/* A job's environment comes from a jail, which must not choose where the gate connects. */
static const char *trusted_variable(const Plan *plan, const char *name)
{
    const Strings *env = plan->request.env_is_ours ? &plan->request.env : &plan->request.toolchain_env;
    AUTO_FREE char *upper = upper_case(name);
    const char *value = env_get(env, name);
    if (!value || !*value)
        value = env_get(env, upper);
    return value && *value ? value : NULL;
}

static bool is_usable(const char *url, Error *error)
{
    SiteProxy proxy;
    const bool usable = site_proxy_parse(url, &proxy, error);
    free(proxy.credentials);
    return usable;
}

static const char *proxy_from_variable(Plan *plan, const char *name)
{
    const char *url = trusted_variable(plan, name);
    Error error;
    if (!url || is_usable(url, &error))
        return url;
    plan_warn(plan, "the proxy in $%s is not used: %s. Set NETWORK_UPSTREAM_PROXY to another, or to none", name,
              error.text);
    return NULL;
}

static void use_environment(Plan *plan, GateSettings *gate)
{
    const char *https = proxy_from_variable(plan, "https_proxy"), *http = proxy_from_variable(plan, "http_proxy");
    if (!https && !http)
        https = proxy_from_variable(plan, "all_proxy");
    gate->https_proxy = https ? https : http ? http : "";
    gate->http_proxy = http ? http : gate->https_proxy;
}

/* URL [no_proxy=LIST] */
static void use_setting(const Entry *entry, GateSettings *gate)
{
    AUTO_STRINGS Strings words = split(entry->text, " \t");
    AUTO_FREE char *origin = origin_text(entry->origin);
    const bool has_list = words.count == 2 && starts_with(words.items[1], NO_PROXY_WORD);
    Error error;
    if (words.count != 1 && !has_list)
        die("%s: NETWORK_UPSTREAM_PROXY takes a URL, and after it perhaps " NO_PROXY_WORD "HOST,HOST", origin);
    if (!equal(words.items[0], "none") && !is_usable(words.items[0], &error))
        die("%s: NETWORK_UPSTREAM_PROXY: %s", origin, error.text);
    gate->https_proxy = gate->http_proxy = equal(words.items[0], "none") ? "" : xstrdup(words.items[0]);
    if (has_list || entry_is_admin(entry)) {
        strings_free(&gate->no_proxy);
        gate->no_proxy = split(has_list ? words.items[1] + strlen(NO_PROXY_WORD) : NULL, ",");
    }
}

void plan_site_proxy(Plan *plan, GateSettings *gate)
{
    const Entry *entry = policy_entry(plan->policy, KEY_NETWORK_UPSTREAM_PROXY);
    gate->no_proxy = split(trusted_variable(plan, "no_proxy"), ", ");
    if (entry && *entry->text)
        use_setting(entry, gate);
    else
        use_environment(plan, gate);
}

static void set_both_cases(Plan *plan, const char *name, const char *value)
{
    AUTO_FREE char *upper = upper_case(name);
    plan_set_env(plan, name, value);
    plan_set_env(plan, upper, value);
}

/* The JVM reads no proxy variable. */
static void set_java_options(Plan *plan)
{
    const char *earlier = plan_get_env(plan, "JAVA_TOOL_OPTIONS");
    AUTO_FREE char *options = format("%s%s-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 "
                                     "-Dhttps.proxyPort=%d",
                                     earlier ? earlier : "", earlier ? " " : "", PROXY_PORT, PROXY_PORT);
    plan_set_env(plan, "JAVA_TOOL_OPTIONS", options);
}

static void point_at_gate(Plan *plan)
{
    AUTO_FREE char *http = format("http://127.0.0.1:%d", PROXY_PORT);
    AUTO_FREE char *socks = format("socks5h://127.0.0.1:%d", PROXY_PORT);
    set_both_cases(plan, "http_proxy", http);
    set_both_cases(plan, "https_proxy", http);
    set_both_cases(plan, "all_proxy", socks);
    set_both_cases(plan, "no_proxy", "localhost,127.0.0.1,::1");
    plan_set_env(plan, "NODE_USE_ENV_PROXY", "1");
    set_java_options(plan);
}

/* https_proxy and its like in any case, also as npm_config_proxy, PIP_PROXY or CARGO_HTTP_PROXY. */
static bool names_a_proxy(const char *name, const char *value)
{
    static const char *const usual[] = {"http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy"};
    for (size_t i = 0; i < COUNT(usual); i++)
        if (strcasecmp(name, usual[i]) == 0)
            return true;
    return env_pattern_matches("*_proxy/i", name) && strchr(value, '@');
}

void plan_proxy_variables(Plan *plan, bool use_gate)
{
    FOR_EACH (assignment, &plan->request.env) {
        AUTO_FREE char *name = env_name(*assignment);
        if (names_a_proxy(name, *assignment + strlen(name)))
            plan_remove_env(plan, name);
    }
    if (use_gate)
        point_at_gate(plan);
}
